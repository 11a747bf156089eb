name: tfsleuth
description: Reproduces and bisects Terraform and OpenTofu failures in a sandbox with no credentials
branding:
  icon: search
  color: purple

inputs:
  github_token:
    description: The token that reads the event's issue or pull request and posts the answer.
    default: ${{ github.token }}
  app_id:
    description: The numeric id of a GitHub App to post as. Needs app_private_key.
  app_private_key:
    description: The App's private key, in PEM form.
  directory:
    description: The folder to check, which holds tfsleuth.toml. The workspace by default.
  shard:
    description: I/N. Runs one share of the roots and saves its report, for a later job to post.
  post:
    description: Set to false to write only the job summary, the outputs and the report.
  reports:
    description: Files or folders of saved reports, one a line. Posts them and runs nothing.
  on_schedule:
    description: What a scheduled run does, one of both (the default), canary and recheck.
  snapshot:
    description: A root that this job has just applied. Makes its snapshot, uploads it for pull requests, and runs nothing else.
  state:
    description: With snapshot, a file that holds the state. By default the Action runs `state pull` in the root.
  var_files:
    description: With snapshot, the apply's -var-file arguments, one a line. TF_VAR_ variables and automatic files are read too.
  variables:
    description: With snapshot, the apply's -var arguments, one NAME=VALUE a line.
  workspace:
    description: With snapshot, the workspace that was applied. TF_WORKSPACE or the selected one by default.
  snapshots:
    description: A folder of snapshots to plan on. By default those that the default branch's runs have uploaded.
  plans:
    description: A folder to write each root's plan to, as `terraform show -json` prints it.
  provider_binary:
    description: NS/NAME=PATH, one a line. On a pull request, tries this build on each issue that the pull request says it fixes.
  reproductions:
    description: With provider_binary, a folder of saved reproductions that the build must pass too.
  release_check:
    description: With provider_binary, a release of that provider, or latest. Shows what the build does to configurations that this release ran, in place of verifying.
  corpus:
    description: With release_check, pages and folders to run, one a line. By default the repository's docs and examples at that release's tag.
  build:
    description: A shell command that writes the provider to $TFSLEUTH_OUTPUT. On an issue, lets tfsleuth try the repository's commits.
  source:
    description: Where providers come from, one of registry (the default), conda-forge, a mirror's folder and a mirror's URL.
  engine:
    description: terraform or opentofu, with an optional @VERSION.
  engine_source:
    description: Where engines come from, one of registry, conda-forge and a folder.
  registry_url:
    description: Another address for the registry.
  sandbox:
    description: auto (the default) or docker. bubblewrap cannot start in the Action's container.
  jobs:
    description: How many probes run at once. One for each core by default.
  fresh:
    description: Set to true to reuse downloads but no earlier probe's result.
  cache_limit:
    description: The most that downloads may take on disk. 5GiB by default.
  cache_dir:
    description: Where downloads are kept. A folder in the runner's temporary folder by default.
  cache:
    description: Set to false to leave the Actions cache alone.
    default: "true"
  image:
    description: The image to run. By default the one published for this Action's repository and ref.

outputs:
  verdict:
    description: The verdict. Every output is empty when the event needs no run.
    value: ${{ steps.run.outputs.verdict }}
  last_good:
    description: The newest release that passes, before the failure began.
    value: ${{ steps.run.outputs.last_good }}
  first_bad:
    description: The first release that fails.
    value: ${{ steps.run.outputs.first_bad }}
  fixed_in:
    description: The first later release that passes.
    value: ${{ steps.run.outputs.fixed_in }}
  first_bad_commit:
    description: The first commit that fails, if the commits were searched.
    value: ${{ steps.commits.outputs.first_bad_commit }}
  fixed_in_commit:
    description: The first later commit that passes.
    value: ${{ steps.commits.outputs.fixed_in_commit }}
  report:
    description: The path of the JSON report.
    value: ${{ steps.commits.outputs.report || steps.run.outputs.report }}
  snapshot:
    description: The path of the snapshot that was made.
    value: ${{ steps.run.outputs.snapshot }}
  sarif:
    description: The path of the SARIF report of a pull request's check.
    value: ${{ steps.run.outputs.sarif }}

runs:
  using: composite
  steps:
    - name: Get the image
      id: prepare
      shell: bash
      run: exec bash "$GITHUB_ACTION_PATH/action/prepare"
      env:
        ACTION_REPOSITORY: ${{ github.action_repository }}
        ACTION_REF: ${{ github.action_ref }}
        INPUT_IMAGE: ${{ inputs.image }}
        INPUT_CACHE: ${{ inputs.cache }}
        INPUT_CACHE_DIR: ${{ inputs.cache_dir }}
        INPUT_REPORTS: ${{ inputs.reports }}
        INPUT_SHARD: ${{ inputs.shard }}

    - name: Restore downloads
      id: restore
      if: steps.prepare.outputs.cache_key != ''
      uses: actions/cache/restore@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: ${{ steps.prepare.outputs.cache_dir }}
        key: ${{ steps.prepare.outputs.cache_key }}
        restore-keys: |
          ${{ steps.prepare.outputs.cache_prefix }}
          ${{ steps.prepare.outputs.cache_shared_prefix }}

    # The runner signals only a step's first process, so each shell gives way with exec.
    - name: Run tfsleuth
      id: run
      shell: bash
      run: exec bash "$GITHUB_ACTION_PATH/action/run"
      env:
        CONTAINER: ${{ steps.prepare.outputs.container }}
        INPUT_IMAGE: ${{ steps.prepare.outputs.image }}
        INPUT_CACHE_DIR: ${{ steps.prepare.outputs.cache_dir }}
        INPUT_GITHUB_TOKEN: ${{ inputs.github_token }}
        INPUT_APP_ID: ${{ inputs.app_id }}
        INPUT_APP_PRIVATE_KEY: ${{ inputs.app_private_key }}
        INPUT_DIRECTORY: ${{ inputs.directory }}
        INPUT_SHARD: ${{ inputs.shard }}
        INPUT_POST: ${{ inputs.post }}
        INPUT_REPORTS: ${{ inputs.reports }}
        INPUT_ON_SCHEDULE: ${{ inputs.on_schedule }}
        INPUT_SOURCE: ${{ inputs.source }}
        INPUT_ENGINE: ${{ inputs.engine }}
        INPUT_ENGINE_SOURCE: ${{ inputs.engine_source }}
        INPUT_REGISTRY_URL: ${{ inputs.registry_url }}
        INPUT_SANDBOX: ${{ inputs.sandbox }}
        INPUT_JOBS: ${{ inputs.jobs }}
        INPUT_FRESH: ${{ inputs.fresh }}
        INPUT_CACHE_LIMIT: ${{ inputs.cache_limit }}
        INPUT_PROVIDER_BINARY: ${{ inputs.provider_binary }}
        INPUT_REPRODUCTIONS: ${{ inputs.reproductions }}
        INPUT_RELEASE_CHECK: ${{ inputs.release_check }}
        INPUT_CORPUS: ${{ inputs.corpus }}
        INPUT_BUILD: ${{ inputs.build }}
        INPUT_SNAPSHOT: ${{ inputs.snapshot }}
        INPUT_STATE: ${{ inputs.state }}
        INPUT_VAR_FILES: ${{ inputs.var_files }}
        INPUT_VARIABLES: ${{ inputs.variables }}
        INPUT_WORKSPACE: ${{ inputs.workspace }}
        INPUT_SNAPSHOTS: ${{ inputs.snapshots }}
        INPUT_PLANS: ${{ inputs.plans }}

    - name: Upload the snapshot
      if: steps.run.outputs.snapshot != ''
      uses: actions/upload-artifact@b7c566a772e6b6bfb58ed0dc250532a479d7789f # v6.0.0
      with:
        name: ${{ steps.run.outputs.artifact }}
        path: ${{ steps.run.outputs.snapshot }}
        overwrite: true

    - name: Try the commits
      id: commits
      if: steps.run.outputs.handover != ''
      shell: bash
      run: exec bash "$GITHUB_ACTION_PATH/action/commits"
      env:
        CONTAINER: ${{ steps.prepare.outputs.container }}
        INPUT_IMAGE: ${{ steps.prepare.outputs.image }}
        INPUT_CACHE_DIR: ${{ steps.prepare.outputs.cache_dir }}
        INPUT_HANDOVER: ${{ steps.run.outputs.handover }}
        INPUT_BUILD: ${{ inputs.build }}
        INPUT_DIRECTORY: ${{ inputs.directory }}
        INPUT_SOURCE: ${{ inputs.source }}
        INPUT_ENGINE: ${{ inputs.engine }}
        INPUT_ENGINE_SOURCE: ${{ inputs.engine_source }}
        INPUT_REGISTRY_URL: ${{ inputs.registry_url }}
        INPUT_JOBS: ${{ inputs.jobs }}
        INPUT_CACHE_LIMIT: ${{ inputs.cache_limit }}

    - name: Add the commits to the answer
      if: steps.commits.outputs.verdict == 'reproduced'
      shell: bash
      run: exec bash "$GITHUB_ACTION_PATH/action/run"
      env:
        CONTAINER: ${{ steps.prepare.outputs.container }}
        INPUT_IMAGE: ${{ steps.prepare.outputs.image }}
        INPUT_CACHE_DIR: ${{ steps.prepare.outputs.cache_dir }}
        INPUT_REPORTS: ${{ steps.commits.outputs.report }}
        INPUT_GITHUB_TOKEN: ${{ inputs.github_token }}
        INPUT_APP_ID: ${{ inputs.app_id }}
        INPUT_APP_PRIVATE_KEY: ${{ inputs.app_private_key }}
        INPUT_DIRECTORY: ${{ inputs.directory }}
        INPUT_POST: ${{ inputs.post }}

    # Killing the Docker client leaves its container running. The probes end with that container.
    - name: Remove the container
      if: always() && steps.prepare.outputs.container != ''
      shell: bash
      run: docker rm --force "$CONTAINER" >/dev/null 2>&1 || true
      env:
        CONTAINER: ${{ steps.prepare.outputs.container }}

    - name: Save downloads
      if: >-
        !cancelled() && steps.prepare.outputs.saves_cache == 'true' && steps.restore.outputs.cache-hit != 'true'
        && (steps.run.outcome == 'success' || steps.run.outputs.verdict != '')
      uses: actions/cache/save@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: ${{ steps.prepare.outputs.cache_dir }}
        key: ${{ steps.prepare.outputs.cache_key }}
