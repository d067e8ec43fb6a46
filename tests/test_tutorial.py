import re
from pathlib import Path


def test_the_tutorial_runs_and_learns():
    page = (Path(__file__).parents[1] / "docs" / "tutorial.md").read_text()
    exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), made := {})
    assert made["exam"].top1 > 0.9
    assert made["model"].predict({"colour": 610, "alcohol": 13.5})["prediction_1"][0] == "wine"
    assert Path("boundary.png").read_bytes().startswith(b"\x89PNG")
