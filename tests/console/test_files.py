"""Each format, read back by an outside reader."""

import csv
import io
import os
import resource
import signal
import struct
import subprocess
import zipfile

import numpy as np
import pexpect
import pytest
from PIL import Image

GRID = ["x=0..1:5", "y=10..20:3"]
X, Y = np.meshgrid(np.linspace(0, 1, 5), np.linspace(10, 20, 3), indexing="ij")
MAGENTA, WHITE, BLACK = (255, 0, 255), (255, 255, 255), (0, 0, 0)


@pytest.fixture
def saved(gridjit_eval, tmp_path):
    def save(name, *arguments, **options):
        assert gridjit_eval(*arguments, "-o", name, **options) == ""
        return tmp_path / name

    return save


def read_vtk(path):
    from vtkmodules.vtkIOXML import vtkXMLImageDataReader, vtkXMLRectilinearGridReader

    reader = vtkXMLImageDataReader() if path.suffix == ".vti" else vtkXMLRectilinearGridReader()
    reader.SetFileName(str(path))
    reader.Update()
    grid = reader.GetOutput()
    points = np.array([grid.GetPoint(i) for i in range(grid.GetNumberOfPoints())])
    return grid, points.T


def point_array(grid, name):
    from vtkmodules.util.numpy_support import vtk_to_numpy

    return vtk_to_numpy(grid.GetPointData().GetArray(name))


def read_csv(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.reader(file))


def pixels(path):
    """Indexed by x and y, as the result is."""
    with Image.open(path) as image:
        return np.asarray(image).astype(int)[::-1].swapaxes(0, 1)


def lightness(rgb):
    """CIE's L*, which is no part of how the maps are made."""
    level = rgb / 255
    light = np.where(level <= 0.04045, level / 12.92, ((level + 0.055) / 1.055) ** 2.4)
    return 116 * np.cbrt(light @ [0.2126, 0.7152, 0.0722]) - 16


DTYPES = ["float32", "complex128", "int16", "uint64", "bool"]


@pytest.mark.parametrize("dtype", DTYPES)
def test_npy_keeps_the_type(saved, dtype):
    expected = (4 * X * Y).astype(dtype)
    loaded = np.load(saved("a.npy", "4*x*y", *GRID, "--dtype", dtype))
    np.testing.assert_array_equal(loaded, expected, strict=True)


@pytest.mark.slow
@pytest.mark.parametrize("dtype", DTYPES)
def test_vti_keeps_the_type(saved, dtype):
    expected = (4 * X * Y).astype(dtype)
    values = point_array(read_vtk(saved("a.vti", "4*x*y", *GRID, "--dtype", dtype))[0], "value")
    assert values.tobytes() == expected.tobytes(order="F")
    assert values.dtype == {"complex128": "float64", "bool": "uint8"}.get(dtype, dtype)


def test_npz_holds_results_of_any_shape_by_name(saved):
    formula = "ψ = x + 1i*y; v = [x, y]; total = sum(x for x, y)"
    path = saved("all.NPZ", formula, *GRID, "--results", "ψ,v,total", "--order", "F")
    with np.load(path) as results:
        assert list(results) == ["ψ", "v", "total"]
        np.testing.assert_array_equal(results["ψ"], X + 1j * Y)
        np.testing.assert_array_equal(results["v"], [X, Y])
        assert results["v"].flags.f_contiguous
        assert results["total"].shape == ()
        assert results["total"] == X.sum()
    with zipfile.ZipFile(path) as archive:
        assert all(entry.extra.startswith(b"\1\0") for entry in archive.infolist()), "no zip64"


def test_csv_has_true_coordinates_and_a_column_for_each_part(saved):
    path = saved(
        "a.csv",
        "β = x/3; v = [x, y]; z = x + 1i*y",
        *["x=linspace(0,1,5).window(1,5)", "y=10..20:3", "--region", "1:,:2", "--results", "β,v,z"],
    )
    headings, *rows = read_csv(path)
    assert headings == ["x", "y", "β", "v_0", "v_1", "z_re", "z_im"]
    x, y = X[2:, :2].ravel(), Y[2:, :2].ravel()
    np.testing.assert_array_equal(np.array(rows, float).T, [x, y, x / 3, x, y, x, y])


def test_csv_of_indices_special_values_and_no_points(saved):
    stencil = saved("a.csv", "v[i] = u[i-1]/u[i]", "u=[1,0,0,-1,0]")
    assert stencil.read_text() == "i,v\n1,inf\n2,nan\n3,-0\n4,-inf\n"
    clash = saved("a.csv", "value > 0", "value=range(2)", "--dtype", "bool")
    assert clash.read_text() == "value,value_\n0,0\n1,1\n"
    assert saved("a.csv", "1/4").read_text() == "value\n0.25\n"
    assert saved("a.csv", "x*y", *GRID, "--region", "2:2").read_text() == "x,y,value\n"


def test_results_without_points_keep_their_shape(saved):
    assert np.load(saved("a.npy", "[x, y]", *GRID, "--region", "2:2")).shape == (2, 0, 3)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.vti", ["z=2..-2:4"]),
        ("a.vti", ["z=periodic(0,1,8).window(2,7)", "--order", "F", "--components", "last"]),
        ("a.vtr", ["z=geomspace(1,100,4)"]),
    ],
)
@pytest.mark.slow
def test_vtk_puts_each_value_at_its_point(saved, name, options):
    formula = "φ = x + y*z; v = [x, y, z]; flat = [z, x]; w = x + 1i*z"
    arguments = [*GRID, *options, "--region", "1:,:,1:", "--results", "φ,v,flat,w"]
    grid, (x, y, z) = read_vtk(saved(name, formula, *arguments))
    assert (x.min(), x.max(), y.min(), y.max()) == (0.25, 1, 10, 20)
    assert grid.GetPointData().GetScalars().GetName() == "φ"
    assert grid.GetPointData().GetVectors().GetName() == "v"
    expected = {"φ": x + y * z, "v": [x, y, z], "flat": [z, x, 0 * x], "w": [x, z]}
    for array, values in expected.items():
        np.testing.assert_allclose(point_array(grid, array).T, values, atol=1e-13)
    assert grid.GetPointData().GetArray("w").GetComponentName(1) == "im"


@pytest.mark.slow
def test_vtk_names_its_axes_and_the_place_of_a_slice(saved):
    path = saved("a.vti", "t + θ", "t=0..1:5", "θ,y,z=0..1:2", "--region", "1:2")
    grid, (theta, _, _) = read_vtk(path)
    np.testing.assert_array_equal(point_array(grid, "value"), 0.25 + theta)
    assert grid.GetFieldData().GetAbstractArray("AxisTitleForX").GetValue(0) == "θ"
    assert grid.GetFieldData().GetArray("t").GetValue(0) == 0.25


@pytest.mark.parametrize("axes", [GRID, GRID[::-1], ["x=1..0:5", "t=0..1:1", "y=20..10:3"]])
def test_png_has_x_across_and_y_up(saved, axes):
    path = saved("a.png", "x + y/5", *axes)
    order = np.argsort(lightness(pixels(path)), axis=None, kind="stable")
    np.testing.assert_array_equal(order, np.argsort(X + Y / 5, axis=None, kind="stable"))
    with Image.open(path) as image:
        assert image.size == (5, 3)
        assert "across: x from 0 to 1; up: y from 10 to 20" in image.text["Description"]
        assert "from 2 to 5" in image.text["Description"]


def test_png_lightness_follows_the_value_evenly(saved):
    steps = np.diff(lightness(pixels(saved("a.png", "x", "x=0..1:17", "y=0..1:2"))[:, 0]))
    assert 0.75 * steps.mean() < steps.min() <= steps.max() < 1.25 * steps.mean()


def test_png_of_signed_data_is_grey_at_zero(saved):
    row = pixels(saved("a.png", "x", "x=-1..3:5", "y=0..1:2"))[:, 0]
    assert np.ptp(row[1]) == 0
    assert row[0, 2] > row[0, 0]
    assert row[2, 0] > row[2, 2]
    assert lightness(row[0]) == pytest.approx(lightness(row[2]), abs=3)


def test_png_marks_what_is_not_finite_and_scales_without_it(saved):
    row = pixels(
        saved("a.png", "u[x]", "x=range(5)", "y=range(2)", "u=[nan, inf, -inf, -1.7e308, 1.7e308]")
    )[:, 0]
    assert list(map(tuple, row[:3])) == [MAGENTA, WHITE, BLACK]
    np.testing.assert_array_equal(row[3:], pixels(saved("b.png", "x", "x,y=-1..1:2"))[:, 0])


def test_png_shows_modulus_and_phase(saved):
    image = pixels(saved("a.png", "x*exp(1i*y)", "x=0..1:3", "y=periodic(0,2pi,3)"))
    assert (np.diff(lightness(image), axis=0) > 20).all()
    assert image[2].argmax(axis=1).tolist() == [0, 1, 2], "red, green and blue"
    vector, length = (saved(f"{len(f)}.png", f, *GRID) for f in ("[3*y, -4*y]", "5*y"))
    np.testing.assert_array_equal(pixels(vector), pixels(length))


def test_png_gives_uneven_points_their_true_widths(saved):
    x = saved("x.npy", "[0, 1, 2, 10]")
    row = pixels(saved("a.png", "x", f"x=axis(@{x})", "y=0..1:2"))[:, 0]
    _, widths = np.unique(lightness(row), return_counts=True)
    np.testing.assert_allclose(widths / len(row), np.array([1, 1, 4.5, 8]) / 14.5, atol=0.04)


CUBE = ["x=0..1:7", "y=1..2:33", "z=2..3:19"]


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("a.npy", ["[x, y, z]", *CUBE]),
        ("a.npy", ["[x, y, z]", *CUBE, "--order", "F"]),
        ("a.npy", ["[x, y, z]", *CUBE, "--components", "last", "--region", "1:-1,:,3:"]),
        ("a.npy", ["[x, y, z]", *CUBE, "--components", "last", "--order", "F"]),
        ("a.npy", ["f = exp(-x*y*z); f/sum(f)", *CUBE, "--region", "2:,1:-1"]),
        ("a.npy", ["f = sin(x*y*z); f - mean(f for x, y)/max(f)", *CUBE, "--order", "F"]),
        ("a.npy", ["max(sin(x*y*z*t) for t)", *CUBE, "t=0..9:40"]),
        ("a.npy", ["sin(x)", "x=periodic(0,7,999).window(-5,2000)", "--dtype", "float32"]),
        ("a.npy", ["v[i,j] = u[i-1,j] - u[i+1,wrap(j+1)]", "u=@u.npy", "--region", "3:,:-2"]),
        ("a.npy", ["u/sum(x for x, y) + y", "u=@u.npy", "x=0..1:40", "y=0..1:50"]),
        ("a.npy", ["w[i,j] = 2*u[i,j]; v[i,j] = w[i+1,j]", "u=@u.npy", "--results", "v"]),
        ("a.npy", ["v[i,j] += u[i,j]", "u=@u.npy", "--out", "@u.npy"]),
        ("a.npy", ["[rand(), randn()]", *CUBE, "--seed", "7", "--order", "F"]),
        (
            "a.npz",
            ["v = [x, y, z]; s = sum(x*y for x, y, z); c = 1i*z", *CUBE, "--results", "v,s,c"],
        ),
        ("a.csv", ["v = [x, y, z]; c = 1i*z", *CUBE, "--results", "v,c"]),
        ("a.vti", ["v = [x, y]; c = 1i*z", *CUBE, "--results", "v,c"]),
    ],
    ids=lambda value: value if isinstance(value, str) else " ".join(value),
)
def test_slabs_give_the_bytes_of_one_evaluation(saved, tmp_path, name, arguments):
    np.save(tmp_path / "u.npy", np.random.default_rng(1).random((40, 50)))
    whole = saved(name, *arguments).read_bytes()
    assert saved(name, *arguments, env={"GRIDJIT_SLAB_BYTES": "2000"}).read_bytes() == whole


def test_a_pipe_gets_its_slabs_in_sequence(saved, tmp_path):
    os.mkfifo(tmp_path / "pipe.npy")
    with subprocess.Popen(["cat", tmp_path / "pipe.npy"], stdout=subprocess.PIPE) as reader:
        try:
            saved("pipe.npy", "[x, y]", *GRID, env={"GRIDJIT_SLAB_BYTES": "64"})
            data = reader.communicate(timeout=60)[0]
        finally:
            reader.kill()
    np.testing.assert_array_equal(np.load(io.BytesIO(data)), [X, Y])


@pytest.mark.parametrize("mode", ["w", "a"])
@pytest.mark.parametrize("target", ["/dev/stdout", "/dev/fd/1", "/proc/self/fd/1"])
def test_a_link_to_the_standard_output_writes_into_its_log(program, device, tmp_path, target, mode):
    (tmp_path / "a.csv").symlink_to(target)
    with (tmp_path / "log").open(mode) as log:
        print("before", file=log, flush=True)
        command = [program, "eval", "2*x", "x=0..1:2", "-o", "a.csv", "--device", device]
        subprocess.run(command, cwd=tmp_path, stdout=log, check=True, timeout=120)
        print("after", file=log)
    assert (tmp_path / "log").read_text().split() == ["before", "x,value", "0,0", "1,2", "after"]


ACCESS_ACL, DEFAULT_ACL = "system.posix_acl_access", "system.posix_acl_default"


def let_one_more_user_write(path, attribute):
    """As `setfacl -m u:12345:rw,g::-,o::-`. The mode then shows the mask in place of the group."""
    owner, user, group, mask, others, nobody = 1, 2, 4, 16, 32, 2**32 - 1
    entries = [(owner, 6, nobody), (user, 6, 12345), (group, 0, nobody), (mask, 6, nobody)]
    packed = b"".join(struct.pack("<HHI", *entry) for entry in [*entries, (others, 0, nobody)])
    try:
        os.setxattr(path, attribute, struct.pack("<I", 2) + packed)
    except OSError as error:
        pytest.skip(f"this file system has no ACLs: {error}")


def permissions_of(path):
    status = path.stat()
    acl = os.getxattr(path, ACCESS_ACL) if ACCESS_ACL in os.listxattr(path) else None
    return status.st_mode, status.st_uid, status.st_gid, acl


@pytest.mark.parametrize("holder", ["file", "folder"])
def test_a_replaced_file_keeps_its_permissions(saved, tmp_path, holder):
    path = tmp_path / "a.npy"
    path.write_bytes(b"earlier")
    path.chmod(0o640)
    if os.geteuid() == 0:
        os.chown(path, 23456, 23457)
    let_one_more_user_write(*((path, ACCESS_ACL) if holder == "file" else (tmp_path, DEFAULT_ACL)))
    before = permissions_of(path)
    assert np.load(saved("a.npy", "3")) == 3
    assert permissions_of(path) == before


def overwrite(path):
    with path.open("r+b") as file:
        file.seek(-8, os.SEEK_END)
        file.write(bytes(8))


def replace(path):
    np.save(path.with_name("new.npy"), np.zeros(3))
    path.with_name("new.npy").rename(path)


@pytest.mark.parametrize("outputs", [[], ["-o", "a.npy"]])
@pytest.mark.parametrize("change", [lambda path: os.truncate(path, 0), overwrite, replace])
def test_an_input_that_changes_fails_the_job(program, device, tmp_path, change, outputs):
    np.save(tmp_path / "u.npy", np.ones(5000))
    os.utime(tmp_path / "u.npy", (0, 0))
    np.save(tmp_path / "a.npy", 7)
    # The program has mapped u by the time that it opens this pipe, and waits there.
    os.mkfifo(tmp_path / "k.npy")
    arguments = ["k*sum(u)", "u=@u.npy", "k=@k.npy", *outputs, "--device", device]
    with subprocess.Popen(
        [program, "eval", *arguments],
        cwd=tmp_path,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    ) as job:
        with (tmp_path / "k.npy").open("wb") as pipe:
            change(tmp_path / "u.npy")
            pipe.write((tmp_path / "a.npy").read_bytes())
        printed, error = job.communicate(timeout=120)
    if change is replace:
        assert job.returncode == 0
        assert float(printed or np.load(tmp_path / "a.npy")) == 35000
    else:
        assert (job.returncode, printed) == (1, "")
        assert "the input 'u.npy' changed" in error
        assert np.load(tmp_path / "a.npy") == 7


HUGE = "0..1:100000"


@pytest.mark.parametrize(
    ("arguments", "name", "cause"),
    [
        (["x", f"x,y,z={HUGE}"], "a.txt", ".npy, .npz, .csv, .png, .vti, .vtr"),
        (["x", f"x,y,z={HUGE}"], "a.png", "has 3; choose a slice"),
        (["x", f"x={HUGE}"], "a.png", "has 1"),
        (["x", *GRID, "--region", "0:0"], "a.png", "without points"),
        (["x", f"x,y,z,t={HUGE}"], "a.vti", "1 to 3 dimensions"),
        (["1"], "a.vtr", "1 to 3 dimensions"),
        (["x", f"x,y={HUGE}", "z=geomspace(1,2,100000)"], "a.vti", "z is not; a .vtr"),
        (["x", "x=periodic(0,1,8).window(-1,9)"], "a.vti", ".vtr"),
        (["a = x; b = max(x)", *GRID, "--results", "a,b"], "a.csv", "a and b lie on different"),
        (["a = x; b = y", *GRID, "--results", "a,b"], "a.png", "-o a=file.png"),
        (["x", *GRID, "-o", "./a.csv"], "a.csv", "twice"),
    ],
)
def test_what_a_format_cannot_hold_is_refused_at_once(
    gridjit_eval, tmp_path, arguments, name, cause
):
    assert cause in gridjit_eval(*arguments, "-o", name, status=2)
    assert not list(tmp_path.iterdir())


def files_in(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize("extension", ["npy", "npz", "csv", "png", "vti", "vtr"])
def test_a_full_disk_leaves_every_earlier_file_whole(gridjit_eval, tmp_path, extension):
    arguments = ["a = 1; b = sin(1e5*x*y)", "x,y=0..1:300", "--results", "a,b"]
    outputs = ["-o", "a=a.npz", "-o", f"b=b.{extension}", "--dtype", "int8"]
    gridjit_eval(*arguments, *outputs)
    before = files_in(tmp_path)
    limit = max(len(before[f"b.{extension}"]), len(before["a.npz"])) + 1

    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))

    error = gridjit_eval(*arguments, *outputs[:-2], status=1, preexec_fn=limit_file_size)
    assert "cannot write" in error
    assert files_in(tmp_path) == before


def test_a_long_save_shows_progress_and_ctrl_c_keeps_the_earlier_file(program, device, tmp_path):
    (tmp_path / "a.npy").write_bytes(b"earlier")
    slow = "sum(sin(x*n) for n in range(20000))"
    child = pexpect.spawn(
        program,
        ["eval", slow, "x=0..1:10000000", "-o", "a.npy", "--device", device],
        cwd=tmp_path,
        env=os.environ | {"GRIDJIT_SLAB_BYTES": "1024"},
        timeout=60,
    )
    try:
        child.expect(r" \d+% ")
        child.sendintr()
        child.expect(r"\r +\r")
        child.expect(pexpect.EOF)
        child.wait()
    finally:
        child.close(force=True)
    assert child.signalstatus == signal.SIGINT
    assert files_in(tmp_path) == {"a.npy": b"earlier"}


FORMULA = "# 𝜋 and π\n\nλ\t= 2\n\t\ntotal = λ*10\n\t+ 1\ntotal\n\n"


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("encoding", "mark"),
    [("utf-8", ""), ("utf-8", "\ufeff"), ("utf-16-le", "\ufeff"), ("utf-16-be", "\ufeff")],
)
def test_formula_files_read_the_same(gridjit_eval, tmp_path, encoding, mark, ending):
    (tmp_path / "f.gj").write_bytes((mark + FORMULA.replace("\n", ending)).encode(encoding))
    assert gridjit_eval("-f", "f.gj") == "21\n"


@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        ("1\r\n\r\nsin(".encode("utf-16"), "line 3"),
        ("1 + 2".encode("utf-16")[:-1], "cut short"),
        ("1 + 2".encode("utf-32"), "neither UTF-8 nor UTF-16"),
        ("1 + 2".encode("utf-16-le"), "with a byte-order mark; if it is text, save it as UTF-8"),
        (b"\xff\xfe1\0\x00\xd81\0", "damaged or cut short at its byte 4"),
        ("µ = 1".encode("latin-1"), "UTF-8"),
    ],
)
def test_a_damaged_formula_file_names_its_fault(gridjit_eval, tmp_path, contents, cause):
    (tmp_path / "f.gj").write_bytes(contents)
    assert cause in gridjit_eval("-f", "f.gj", status=2)
