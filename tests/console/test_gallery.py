"""The commands in the README and the gallery make the pictures beside them."""

import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

ROOT = Path(__file__).parents[2]
GALLERY = ROOT / "examples" / "gallery"


def commands(page):
    """Those that read a formula file, by the file that they write."""
    lines = re.findall(r"^\S+ eval (-f .*)$", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {words[-1]: words for words in map(shlex.split, lines)}


@pytest.fixture
def make(gridjit_eval, tmp_path):
    def run(name):
        for formula in GALLERY.glob("*.gj"):
            shutil.copy(formula, tmp_path)
        gridjit_eval(*commands(GALLERY / "README.md")[name])
        return tmp_path / name

    return run


def test_the_readme_has_the_command_of_its_picture():
    words = commands(ROOT / "README.md")["mandelbrot.png"]
    in_gallery = [word.removeprefix("examples/gallery/") for word in words]
    assert in_gallery == commands(GALLERY / "README.md")["mandelbrot.png"]


@pytest.mark.parametrize("name", ["mandelbrot.png", "gyroid.png", "diffraction.png"])
def test_a_picture_is_what_its_command_makes(make, name):
    with Image.open(make(name)) as made, Image.open(GALLERY / name) as kept:
        differences = np.abs(np.asarray(made, int) - np.asarray(kept, int))
    # Rounding may move a colour by a step, and a chaotic point by more.
    assert (differences > 2).mean() < 0.001


def test_the_maze_is_what_its_command_makes(make, device):
    if device != "cpu":
        pytest.skip("its 300 million updates are too many for the stand-in")
    test_a_picture_is_what_its_command_makes(make, "gray_scott.png")


@pytest.mark.slow
def test_the_gyroid_has_unit_normals_along_its_gradient(make):
    from vtkmodules.util.numpy_support import vtk_to_numpy
    from vtkmodules.vtkIOXML import vtkXMLImageDataReader

    reader = vtkXMLImageDataReader()
    reader.SetFileName(str(make("gyroid.vti")))
    reader.Update()
    image = reader.GetOutput()
    shape = image.GetDimensions()[::-1]
    f = vtk_to_numpy(image.GetPointData().GetScalars()).reshape(shape)
    normals = vtk_to_numpy(image.GetPointData().GetVectors()).reshape(*shape, 3)
    slopes = np.stack([np.roll(f, -1, axis) - np.roll(f, 1, axis) for axis in (2, 1, 0)], axis=-1)
    near = np.abs(f) < 0.5
    assert near.any()
    expected = slopes[near] / np.linalg.norm(slopes[near], axis=-1, keepdims=True)
    np.testing.assert_allclose(normals[near], expected, atol=1e-12, equal_nan=False)
