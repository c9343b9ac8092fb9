import contextlib

import jax.monitoring
import pytest


@pytest.fixture
def compilations():
    """A context manager whose value lists the XLA programs that are compiled inside it."""

    @contextlib.contextmanager
    def watch():
        seen = []

        def listener(event, duration, **details):
            if event.endswith("backend_compile_duration"):
                seen.append(details.get("fun_name"))

        jax.monitoring.register_event_duration_secs_listener(listener)
        try:
            yield seen
        finally:
            jax.monitoring.unregister_event_duration_listener(listener)

    return watch
