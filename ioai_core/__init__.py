"""Run, check and grade solutions to AI-olympiad problems.

The public names are listed in __init__.pyi. Each is imported on first use, so that
`ioai-run --help` does not wait for NumPy.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
__all__ = [name for name in __all__ if name != "round"]  # `import *` must not hide Python's.
