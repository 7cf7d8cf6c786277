"""The entry point of `callroom` and `manage.py`."""

import gc
import os
import sys


def tune_process() -> None:
    """Before the libraries are imported."""
    # The matrices here are small, and spare threads would only take cores from callers.
    for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
        os.environ.setdefault(variable, "1")
    # Otherwise inflect takes a second to import, adding checks of types to itself.
    os.environ.setdefault("TYPEGUARD_DISABLE", "1")
    # By default, a sixth of a start goes on looking for garbage among the modules.
    gc.set_threshold(20_000)


def main(command: str = "") -> None:
    """`command` is the import path of one that is not in the wheel."""
    if sys.platform == "win32":
        sys.exit(
            "Callroom does not run on Windows itself. Use WSL: `wsl --install`, then run it there."
        )
    tune_process()
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "trial_site.settings")
    import django
    from django.core.management import execute_from_command_line
    from django.utils.module_loading import import_string

    try:
        if command:
            django.setup()
            import_string(command)().run_from_argv(sys.argv)
        else:
            execute_from_command_line(sys.argv)
    except KeyboardInterrupt:
        sys.exit(130)
    finally:
        # Or the way out would look for garbage among all the modules.
        gc.freeze()
