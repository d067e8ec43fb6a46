"""What works, and what is said, where an extra is not installed."""

import subprocess
import sys

from sortwell.errors import install_hint

HIDE = """
import sys
from importlib.machinery import PathFinder
class Finder(PathFinder):
    @classmethod
    def find_spec(cls, name, *where):
        return None if name == {!r} else super().find_spec(name, *where)
sys.meta_path[sys.meta_path.index(PathFinder)] = Finder
"""


def without(module, script):
    blocked = HIDE.format(module) + script
    return subprocess.run([sys.executable, "-c", blocked], capture_output=True, text=True, check=True).stdout.strip()


def test_all_names_import_without_scikit_learn():
    assert without("sklearn", "from sortwell import *; print('Classifier' in dir(), 'fill' in dir())") == "False True"


def test_a_pandas_frame_is_read_without_pyarrow():
    script = "import pandas, sortwell; print(sortwell.read(pandas.DataFrame({'a': ['x', None], 'b': [1, 2]})).rows())"
    assert without("pyarrow", script) == "[('x', 1), (None, 2)]"


def test_a_hint_names_the_packages_of_its_extra():
    assert install_hint("graph") == 'Install the graph extra: pip install "pymetis>=2025.2"'
