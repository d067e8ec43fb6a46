"""The review page and the HTTP API. Each route parses its input, calls the library and shows the result."""

from importlib.util import find_spec

from sortwell.errors import SortwellError, install_hint

if not all(map(find_spec, ("fastapi", "filelock", "uvicorn"))):
    raise SortwellError(f"The web server is not installed. {install_hint('web')}")
