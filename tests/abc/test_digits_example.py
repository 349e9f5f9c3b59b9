import runpy
from pathlib import Path

from matplotlib.image import imread


def test_the_example_gives_the_papers_numbers_and_images(tmp_path, capsys):
    example = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "digits.py"))
    example["main"](tmp_path / "digits.png")
    printed = capsys.readouterr().out
    for line in ("Kaiser-Guttman: 47 ", "Set A: 14 ", "Set AA: 5 ", "Stop: uniform "):
        assert line in printed
    assert "AAA" not in printed
    assert (imread(tmp_path / "digits.png")[..., 0] < 0.5).mean() > 0.05
