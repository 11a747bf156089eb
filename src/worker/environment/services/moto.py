"""Serves moto on the port given, without its delays, its races or its HTML error pages."""

import gc
import logging
import sys
import threading
from collections.abc import Callable, Iterable
from typing import Any

# Importing moto makes a great many objects and no garbage.
gc.set_threshold(200_000, 50, 100)

from moto.moto_api import state_manager
from moto.moto_server.werkzeug_app import DomainDispatcherApplication, create_backend_app
from werkzeug.serving import make_server

moto = DomainDispatcherApplication(create_backend_app)
turn = threading.Lock()


def application(environ: dict[str, Any], start_response: Callable[..., Any]) -> Iterable[bytes]:
    # moto's backends are not thread-safe. The time-out lets through the few that call moto itself.
    locked = turn.acquire(timeout=30)
    try:
        return moto(environ, start_response)
    except Exception as error:
        start_response("500 Internal Server Error", [("Content-Type", "text/plain")], sys.exc_info())
        return [f"{type(error).__name__}: {error}".encode(errors="replace")]
    finally:
        if locked:
            turn.release()


for model in state_manager.get_registered_models():
    # These two would run on to their last state, which is "stopped".
    if model not in ("ecs::task", "glue::crawl"):
        state_manager.set_transition(model, {"progression": "immediate"})

logging.getLogger("werkzeug").setLevel(logging.ERROR)
gc.freeze()
make_server("127.0.0.1", int(sys.argv[1]), application, threaded=True).serve_forever()
