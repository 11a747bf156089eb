provider "google" {
  project                     = "shop"
  region                      = "europe-west1"
  zone                        = "europe-west1-b"
  credentials                 = file("absent.json")
  impersonate_service_account = "deploy@shop.iam.gserviceaccount.com"
}

data "google_project" "shop" {}

resource "google_project_service" "run" {
  service = "run.googleapis.com"
}

resource "google_service_account" "app" {
  account_id   = "shop-app"
  display_name = "Shop ${data.google_project.shop.number}"
}

resource "google_project_iam_member" "app" {
  project = "shop"
  role    = "roles/viewer"
  member  = google_service_account.app.member
}

resource "google_project_iam_custom_role" "reader" {
  role_id     = "reader"
  title       = "Reader"
  permissions = ["storage.objects.get"]
}

resource "google_compute_network" "main" {
  name                    = "main"
  auto_create_subnetworks = false
}

resource "google_compute_subnetwork" "main" {
  name          = "main"
  network       = google_compute_network.main.id
  ip_cidr_range = "10.0.0.0/24"
}

resource "google_compute_firewall" "web" {
  name          = "web"
  network       = google_compute_network.main.name
  source_ranges = ["10.0.0.0/8"]
  allow {
    protocol = "tcp"
    ports    = ["443"]
  }
}

resource "google_compute_address" "web" {
  name   = "web"
  labels = { team = "shop" }
}

resource "google_compute_router" "main" {
  name    = "main"
  network = google_compute_network.main.id
}

resource "google_compute_router_nat" "main" {
  name                               = "main"
  router                             = google_compute_router.main.name
  nat_ip_allocate_option             = "AUTO_ONLY"
  source_subnetwork_ip_ranges_to_nat = "ALL_SUBNETWORKS_ALL_IP_RANGES"
}

resource "google_compute_instance" "web" {
  name         = "web"
  machine_type = "e2-small"
  tags         = ["web"]
  boot_disk {
    initialize_params {
      image = "debian-cloud/debian-12"
    }
  }
  network_interface {
    subnetwork = google_compute_subnetwork.main.id
  }
}

resource "google_storage_bucket" "assets" {
  name     = "assets"
  location = "EU"
}

resource "google_storage_bucket_object" "index" {
  bucket  = google_storage_bucket.assets.name
  name    = "site/index.html"
  content = "hello"
}

resource "google_storage_bucket_iam_member" "app" {
  bucket = google_storage_bucket.assets.name
  role   = "roles/storage.objectViewer"
  member = google_service_account.app.member
}

resource "google_pubsub_topic" "orders" {
  name = "orders"
}

resource "google_pubsub_subscription" "orders" {
  name  = "orders"
  topic = google_pubsub_topic.orders.id
}

resource "google_bigquery_dataset" "sales" {
  dataset_id = "sales"
}

resource "google_bigquery_table" "orders" {
  dataset_id = google_bigquery_dataset.sales.dataset_id
  table_id   = "orders"
  schema     = jsonencode([{ name = "id", type = "STRING" }])
}

resource "google_secret_manager_secret" "key" {
  secret_id = "key"
  replication {
    auto {}
  }
}

resource "google_secret_manager_secret_version" "key" {
  secret      = google_secret_manager_secret.key.id
  secret_data = "made-up"
}

resource "google_kms_key_ring" "main" {
  name     = "main"
  location = "europe-west1"
}

resource "google_kms_crypto_key" "main" {
  name     = "main"
  key_ring = google_kms_key_ring.main.id
}

resource "google_dns_managed_zone" "shop" {
  name     = "shop"
  dns_name = "shop.example."
}

resource "google_dns_record_set" "www" {
  managed_zone = google_dns_managed_zone.shop.name
  name         = "www.shop.example."
  type         = "A"
  ttl          = 60
  rrdatas      = [google_compute_address.web.address]
}

resource "google_artifact_registry_repository" "images" {
  repository_id = "images"
  format        = "DOCKER"
}

resource "google_cloud_run_v2_service" "web" {
  name     = "web"
  location = "europe-west1"
  template {
    containers {
      image = "example/web"
    }
  }
}

resource "google_cloud_scheduler_job" "nightly" {
  name     = "nightly"
  schedule = "0 3 * * *"
  pubsub_target {
    topic_name = google_pubsub_topic.orders.id
    data       = base64encode("go")
  }
}

resource "google_cloud_tasks_queue" "mail" {
  name     = "mail"
  location = "europe-west1"
}

resource "google_logging_project_sink" "audit" {
  name        = "audit"
  destination = "storage.googleapis.com/${google_storage_bucket.assets.name}"
}

resource "google_monitoring_notification_channel" "mail" {
  display_name = "Mail"
  type         = "email"
  labels       = { email_address = "ops@shop.example" }
}

resource "google_sql_database_instance" "main" {
  name             = "main"
  database_version = "POSTGRES_15"
  settings {
    tier = "db-f1-micro"
  }
}

resource "google_sql_database" "shop" {
  name     = "shop"
  instance = google_sql_database_instance.main.name
}
