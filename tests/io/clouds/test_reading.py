import numpy as np
import pytest
from PIL import Image

from vocus import Scan, VocusError, read_scan
from vocus.demo.rooms import room
from vocus.errors import FileError

laspy, lzf, pypcd4, trimesh = (pytest.importorskip(name) for name in ("laspy", "lzf", "pypcd4", "trimesh"))

SCAN = room(0, step=1.5).scan
TABLE = np.column_stack([SCAN.points, SCAN.reflectance]).astype(np.float64).round(3)


def write_pcd(path, encoding="binary", viewpoint=(0, 0, 0)):
    cloud = pypcd4.PointCloud.from_xyzi_points(TABLE + np.array([*viewpoint, 0]))
    cloud.metadata.viewpoint = (*viewpoint, 1, 0, 0, 0)
    cloud.save(path, pypcd4.Encoding(encoding))


def write_ply(path, form="binary_little_endian"):
    properties = "".join(f"property float {name}\n" for name in ("x", "y", "z", "intensity"))
    header = f"ply\nformat {form} 1.0\nelement vertex {len(TABLE)}\n{properties}end_header\n"
    body = lines().encode() if form == "ascii" else TABLE.astype(">f4" if "big" in form else "<f4").tobytes()
    path.write_bytes(header.encode() + body)


def write_las(path):
    cloud = laspy.create(point_format=3)
    cloud.header.scales = [0.001] * 3
    cloud.x, cloud.y, cloud.z = TABLE.T[:3]
    cloud.intensity = (TABLE[:, 3] * 1000).round()
    cloud.write(path, laz_backend=laspy.LazBackend.Lazrs)


def write_e57(path, poses=((0, 0, 0),), rotation=(1, 0, 0, 0), points=TABLE):
    with pytest.importorskip("pye57").E57(str(path), "w") as file:
        for pose in poses:
            fields = dict(
                zip(("cartesianX", "cartesianY", "cartesianZ", "intensity"), points.T.copy(), strict=True)
            )
            file.write_scan_raw(fields, translation=np.array(pose, float), rotation=np.array(rotation, float))


def write_pcd_header(path, header, body):
    path.write_bytes(header.format(len(TABLE)).replace("|", "\n").encode("latin-1") + b"\n" + body)


def padded_pcd(form):
    """As PCL saves a ROS cloud: padding fields, one of them empty, and an array."""

    def write(path):
        header = "FIELDS x y z _ intensity _ bins|SIZE 4 4 4 1 4 1 4|TYPE F F F U F U F|COUNT 1 1 1 4 1 0 2"
        table = np.insert(TABLE, [3, 4, 4], 0, axis=1).astype("<f4")
        if form == "binary_compressed":
            block = lzf.compress(raw := np.delete(table, 3, axis=1).T.tobytes())
            body = np.array([len(block), len(raw)], "<u4").tobytes() + block
        else:
            body = table.tobytes() if form == "binary" else lines(np.insert(table, [3] * 3, 0, 1)).encode()
        write_pcd_header(path, header + "|WIDTH {}|HEIGHT 1|DATA " + form, body)

    return write


def ply_with_lists(form):
    """An element before the vertices, a list among their properties, and faces of mixed sizes."""

    def write(path):
        def row(*values):
            kinds = ["u1" if isinstance(value, int) else ">f4" for value in values]
            if form == "ascii":
                return " ".join(map(str, values)).encode() + b"\r\n"
            return b"".join(np.array(*pair).tobytes() for pair in zip(values, kinds, strict=True))

        header = (
            f"ply\nformat {form} 1.0\ncomment gr\xfc\xdf\n"
            "element edge 0\nelement camera 1\nproperty float fov\n"
            f"element vertex {len(TABLE)}\nproperty float x\nproperty float32 y\nproperty float z\n"
            "property list uchar float views\nproperty float intensity\n"
            "element face 2\nproperty list uchar uchar vertex_indices\nend_header\n"
        )
        points = (row(*point[:3], n % 3, *[0.5] * (n % 3), point[3]) for n, point in enumerate(TABLE))
        faces = row(3, 0, 1, 2) + row(4, 0, 1, 2, 3)
        path.write_bytes(header.replace("\n", "\r\n").encode("latin-1") + row(1.0) + b"".join(points) + faces)

    return write


def lines(table=TABLE, separator=" "):
    return "".join(separator.join(f"{value:.3f}" for value in row) + "\n" for row in table)


def text(content):
    return lambda path: path.write_bytes(content.encode())


WRITERS = {
    "binary.pcd": write_pcd,
    "ascii.PCD": lambda path: write_pcd(path, "ascii"),
    "spaced.pcd": lambda path: (
        write_pcd(path, "ascii"),
        path.write_text(path.read_text().replace("\n", " \r\n")),
    ),
    "compressed.pcd": lambda path: write_pcd(path, "binary_compressed"),
    "version5.pcd": lambda path: write_pcd_header(
        path,
        "# gr\xfc\xdf|VERSION .5|COLUMNS x y z intensity|POINTS {}|DATA ascii",
        lines(separator="\t").encode(),
    ),
    **{f"padded-{form}.pcd": padded_pcd(form) for form in ("ascii", "binary", "binary_compressed")},
    **{f"lists-{form}.ply": ply_with_lists(form) for form in ("ascii", "binary_big_endian")},
    "little.ply": write_ply,
    "big.ply": lambda path: write_ply(path, "binary_big_endian"),
    "ascii.ply": lambda path: write_ply(path, "ascii"),
    "plain.las": write_las,
    "packed.laz": write_las,
    "one.e57": write_e57,
    "kitti.bin": TABLE.astype("<f4").tofile,
    "array.npy": lambda path: np.save(path, TABLE),
    "spaces.xyz": text(lines()),
    "blocks.pts": text(f"100\n{lines(TABLE[:100])}{len(TABLE) - 100}\n{lines(TABLE[100:])}"),
    "windows.xyz": text("\ufeffScan of room 1\n\n" + lines(separator="\t").replace("\n", "\r\n\r\n")),
    "german.xyz": text("X;Y;Z;Intensity\n" + lines(separator=";").replace(".", ",")),
    "reordered.csv": text("//Intensity,Z (m),Y (m),X (m)\n" + lines(TABLE[:, ::-1], ", ")),
    "normals.xyz": text(lines(np.column_stack([TABLE, np.tile([0, 0.6, 0.8], (len(TABLE), 1))]))),
}


def assert_shows_the_room(scan):
    expected = Scan(TABLE).to_scene()
    assert list(scan.to_scene().planes) == ["range", "reflectance"]
    for mode, plane in scan.to_scene().planes.items():
        assert np.mean(abs(plane.astype(int) - expected.planes[mode]) > 1) < 0.01


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_gives_the_same_scan(tmp_path, name):
    WRITERS[name](tmp_path / name)
    scan = read_scan(tmp_path / name)
    np.testing.assert_allclose(scan.points, TABLE[:, :3], atol=1e-4)
    assert_shows_the_room(scan)


@pytest.mark.parametrize("name", [name for name in WRITERS if not name.endswith(("xyz", "csv"))])
@pytest.mark.parametrize("share", [0, 0.01, 0.51])
def test_a_file_cut_short_is_named(tmp_path, name, share):
    WRITERS[name](path := tmp_path / name)
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * share) | bool(share)])
    with pytest.raises(FileError, match=name):
        read_scan(path)


def test_3dtk_is_in_centimeters_with_y_up_and_marks_missing_returns(tmp_path):
    rows = np.vstack([TABLE[:, [1, 2, 0, 3]] * [-100, 100, 100, 1], [0, 0, 3276.7, 0]])
    (tmp_path / "scan000.3d").write_text("60 x 32\n" + lines(rows))
    scan = read_scan(tmp_path / "scan000.3d")
    assert_shows_the_room(scan)
    assert np.isnan(scan.points[-1]).all()


def test_nuscenes_is_told_from_kitti_by_its_values(tmp_path):
    rows = np.column_stack([TABLE[:, [1, 0, 2, 3]] * [-1, 1, 1, 255], np.arange(len(TABLE)) % 32]).astype(
        "<f4"
    )
    assert rows.nbytes % 16 == 0
    rows.tofile(tmp_path / "sweep.bin")
    assert_shows_the_room(read_scan(tmp_path / "sweep.bin"))


@pytest.mark.parametrize("name", ["odd.bin", "odd.xyz"])
def test_unknown_columns_need_names(tmp_path, name):
    rows = TABLE[:, [0, 1, 2, 1, 2, 3]]
    (tmp_path / name).write_bytes(rows.astype("<f4").tobytes() if "bin" in name else lines(rows).encode())
    with pytest.raises(FileError, match="--columns"):
        read_scan(tmp_path / name)
    assert_shows_the_room(read_scan(tmp_path / name, columns="x,y,z,_,_,intensity"))


def test_text_with_color(tmp_path):
    colors = np.where(TABLE[:, 3:] > 0.6, [255, 0, 0], [10, 20, 30])
    (tmp_path / "a.pts").write_text(lines(np.column_stack([TABLE, colors])))
    assert np.array_equal(read_scan(tmp_path / "a.pts").color, colors)


def test_the_scanners_position_comes_from_a_viewpoint_or_a_pose(tmp_path):
    write_pcd(tmp_path / "a.pcd", viewpoint=(100, -50, 2))
    lying = TABLE[:, [0, 2, 1, 3]] * [1, 1, -1, 1]
    write_e57(tmp_path / "a.e57", [(4e5, 5e6, 9)], rotation=(0.5**0.5, 0.5**0.5, 0, 0), points=lying)
    assert_shows_the_room(read_scan(tmp_path / "a.pcd"))
    assert_shows_the_room(read_scan(tmp_path / "a.e57"))


@pytest.mark.parametrize("order", ["wxyz", "xyzw", "zwyx"])
def test_an_e57_pose_is_read_by_name(tmp_path, order):
    pye57 = pytest.importorskip("pye57")
    quaternion = np.random.default_rng(0).normal(size=4)
    quaternion /= np.linalg.norm(quaternion)
    rotation = trimesh.transformations.quaternion_matrix(quaternion)[:3, :3]
    with pye57.E57(str(tmp_path / "a.e57"), "w") as file:
        e57, image = pye57.libe57, file.image_file

        def structure(children):
            node = e57.StructureNode(image)
            for name, child in children.items():
                node.set(name, e57.FloatNode(image, child) if isinstance(child, float) else child)
            return node

        columns = {f"cartesian{a}": c.copy() for a, c in zip("XYZ", (TABLE[:, :3] @ rotation).T, strict=True)}
        prototype = structure(dict.fromkeys(columns, 0.0))
        points = e57.CompressedVectorNode(image, prototype, e57.VectorNode(image, True))
        pose = {
            "translation": structure({name: 1.0 + "xyz".index(name) for name in order if name != "w"}),
            "rotation": structure({name: quaternion["wxyz".index(name)] for name in order}),
        }
        file.data3d.append(structure({"pose": structure(pose), "points": points}))
        buffers = e57.VectorSourceDestBuffer()
        for name, column in columns.items():
            buffers.append(e57.SourceDestBuffer(image, name, column, len(column), True, True))
        writer = points.writer(buffers)
        writer.write(len(TABLE))
        writer.close()
    np.testing.assert_allclose(read_scan(tmp_path / "a.e57").points, TABLE[:, :3] + (1, 2, 3), atol=1e-4)


@pytest.mark.parametrize(("name", "point_format"), [("a.las", 3), ("a.laz", 7)])
def test_withheld_points_are_deleted(tmp_path, name, point_format):
    cloud = laspy.create(point_format=point_format)
    cloud.header.scales = [0.001] * 3
    cloud.x, cloud.y, cloud.z = np.vstack([TABLE[:50] / 2, TABLE]).T[:3]
    cloud.withheld = np.arange(50 + len(TABLE)) < 50
    cloud.write(tmp_path / name, laz_backend=laspy.LazBackend.Lazrs)
    np.testing.assert_allclose(read_scan(tmp_path / name).points, TABLE[:, :3], atol=1e-4)


@pytest.mark.parametrize("encoding", ["ascii", "binary"])
def test_a_colored_mesh_gives_its_vertices(tmp_path, encoding):
    colors = np.random.default_rng(0).integers(0, 256, (len(TABLE), 3), np.uint8)
    mesh = trimesh.Trimesh(TABLE[:, :3], [[0, 1, 2]], vertex_colors=colors, process=False)
    mesh.export(tmp_path / "a.ply", encoding=encoding)
    scan = read_scan(tmp_path / "a.ply")
    np.testing.assert_allclose(scan.points, TABLE[:, :3], atol=1e-4)
    assert np.array_equal(scan.color, colors)


@pytest.mark.parametrize("encoding", ["ascii", "binary", "binary_compressed"])
def test_packed_pcd_color_is_unpacked(tmp_path, encoding):
    colors = np.where(TABLE[:, 3:] > 0.6, [255, 0, 0], [10, 20, 30])
    packed = (colors @ [65536, 256, 1]).astype("<u4")
    cloud = pypcd4.PointCloud.from_points([*TABLE.T[:3], packed], ["x", "y", "z", "rgb"], ["f4"] * 3 + ["u4"])
    cloud.save(tmp_path / "a.pcd", pypcd4.Encoding(encoding))
    assert np.array_equal(read_scan(tmp_path / "a.pcd").color, colors)


@pytest.mark.parametrize("suffix", [".pcd", ".ply", ".las", ".npy"])
def test_a_file_of_another_format_is_not_called_damaged(tmp_path, suffix):
    (path := tmp_path / f"a{suffix}").write_text("<html>Sign in to download</html>\n" * 20)
    with pytest.raises(FileError, match=f"(?i){suffix[1:]} file") as raised:
        read_scan(path)
    assert "damaged" not in str(raised.value).removeprefix(str(path))


@pytest.mark.parametrize("magic", ["P5", "P2"])
def test_pgm_depth_keeps_its_numbers_whatever_maximum_it_declares(tmp_path, magic):
    depth = np.full((40, 50), 1500, ">u2")
    body = depth.tobytes() if magic == "P5" else b"1500 " * depth.size
    (tmp_path / "a.pgm").write_bytes(f"{magic}\n50 40\n4095\n".encode() + body)
    np.testing.assert_allclose(read_scan(tmp_path / "a.pgm", fov=60).points[:, 2], 1.5, rtol=1e-6)


@pytest.mark.parametrize("seed", range(8))
def test_fields_of_any_type_and_order_leave_the_same_points(tmp_path, seed):
    random = np.random.default_rng(seed)
    others = {f"extra{n}": random.choice(["u1", "i2", "u4", "f4", "f8"]) for n in range(random.integers(5))}
    kinds = {**others, **dict.fromkeys("xyz", random.choice(["f4", "f8"]))}
    records = np.ones(
        len(TABLE), [(str(name), f"<{kinds[name]}") for name in random.permutation(list(kinds))]
    )
    records["x"], records["y"], records["z"] = TABLE.T[:3]
    names = records.dtype.names
    cloud = pypcd4.PointCloud.from_points([records[n] for n in names], names, [kinds[n] for n in names])
    cloud.save(tmp_path / "a.pcd", pypcd4.Encoding(["ascii", "binary", "binary_compressed"][seed % 3]))
    properties = "".join(f"property {records.dtype[name].name} {name}\n" for name in names)
    header = f"ply\nformat binary_little_endian 1.0\nelement vertex {len(TABLE)}\n{properties}end_header\n"
    (tmp_path / "a.ply").write_bytes(header.encode() + records.tobytes())
    for name in ("a.pcd", "a.ply"):
        np.testing.assert_allclose(read_scan(tmp_path / name).points, TABLE[:, :3], atol=1e-5)


def test_one_of_several_stations_must_be_chosen(tmp_path):
    write_e57(tmp_path / "site.e57", [(0, 0, 0), (30, 0, 0)])
    with pytest.raises(FileError, match=r"holds 2 scans.*--station"):
        read_scan(tmp_path / "site.e57")
    assert read_scan(tmp_path / "site.e57", station=1).options.origin == (30, 0, 0)


@pytest.mark.parametrize("suffix", [".png", ".tiff", ".pgm"])
def test_a_depth_image_with_its_companions(tmp_path, suffix):
    depth = np.full((40, 50), 4000, np.uint16)
    depth[10:20] = 1000
    (tmp_path / "rgb").mkdir()
    Image.fromarray(depth).save(tmp_path / f"7{suffix}")
    Image.fromarray(5000 - depth).save(tmp_path / "echo.png")
    Image.new("RGB", (50, 40), (9, 8, 7)).save(tmp_path / "rgb/7.bmp")
    planes = (
        read_scan(tmp_path / f"7{suffix}", color=tmp_path / "rgb", reflectance=tmp_path / "echo.png")
        .to_scene()
        .planes
    )
    assert [plane[15, 5].tolist() for plane in planes.values()] == [[9, 8, 7], 224, 204]
    with pytest.raises(FileError, match=r"color picture.*--color"):
        read_scan(Image.new("RGB", (9, 9)).save(tmp_path / "photo.png") or tmp_path / "photo.png")


def test_a_header_past_the_limit_is_refused(tmp_path):
    write_pcd(path := tmp_path / "huge.pcd")
    path.write_bytes(path.read_bytes().replace(b"POINTS 1920", b"POINTS 9000000000"))
    with pytest.raises(FileError, match="past the limit"):
        read_scan(path)


@pytest.mark.parametrize(
    ("name", "message"), [("gone.pcd", "No such file"), ("model.obj", r"It reads: \.pcd")]
)
def test_missing_and_unknown_files(tmp_path, name, message):
    with pytest.raises(VocusError, match=f"{name}.*{message}"):
        read_scan(tmp_path / name)


@pytest.mark.parametrize(
    ("name", "modes"),
    [
        ("files/kurt3d-scan000.3d", ["range"]),
        ("files/office1.pcd", ["color", "range"]),
        ("files/room_scan1.pcd", ["range"]),
        ("files/nebula_vlp16.pcd", ["range", "reflectance"]),
        ("files/nuscenes_LIDAR_TOP.pcd.bin", ["range", "reflectance"]),
        ("files/ouster_os1_128_map.ply", ["range"]),
        ("files/tiny_spherical.e57", ["range"]),
        ("kitti/000008.bin", ["range", "reflectance"]),
        ("rgbd/1_depth.png", ["range"]),
    ],
)
def test_public_files_give_pictures(data, name, modes):
    assert list(read_scan(data / "laser" / name).to_scene().planes) == modes


@pytest.mark.parametrize("name", ["autzen.pts", "bunnyInt32.e57", "lamppost.pcd", "vegetation_1_3.las"])
def test_public_files_without_a_scanner_name_the_option(data, name):
    with pytest.raises(FileError, match=f"{name}: the scanner's position is unknown.*--origin"):
        read_scan(data / "laser/files" / name)


@pytest.mark.parametrize(
    ("header", "row"),
    [
        (",x,y,z,intensity", "7,{0},{1},{2},{3}"),
        ("Point ID;Y (m);X (m);Z (m);Intensity", "7;{1};{0};{2};{3}"),
        ("class,x,y,z,intensity", "wall,{0},{1},{2},{3}"),
    ],
)
def test_a_header_places_the_columns_whatever_else_they_hold(tmp_path, header, row):
    (tmp_path / "a.csv").write_text("\n".join([header, *(row.format(*point) for point in TABLE)]))
    scan = read_scan(tmp_path / "a.csv")
    np.testing.assert_allclose(np.column_stack([scan.points, scan.reflectance]), TABLE)


def test_points_saved_as_columns_are_not_taken_for_a_depth_image(tmp_path):
    np.save(tmp_path / "a.npy", TABLE.T)
    with pytest.raises(FileError, match="transpose"):
        read_scan(tmp_path / "a.npy")


def test_text_with_a_space_does_not_shift_the_coordinates(tmp_path):
    (tmp_path / "a.csv").write_text("class,x,y,z\nwall,1,2,3\nroom 5,1,2,3")
    with pytest.raises(FileError, match="not a point like the first"):
        read_scan(tmp_path / "a.csv")


def text_cloud(path, rows, names="x y z"):
    """Rows of words as an XYZ, PCD or PLY file, all of whose fields are floats."""
    fields = "".join(f"property float {name}\n" for name in names.split())
    header = {
        ".pcd": f"FIELDS {names}\nPOINTS {len(rows)}\nDATA ascii\n",
        ".ply": f"ply\nformat ascii 1.0\nelement vertex {len(rows)}\n{fields}end_header\n",
    }.get(path.suffix, "")
    path.write_text(header + "".join(" ".join(map(str, row)) + "\n" for row in rows), "utf-8")
    return read_scan(path)


WALL = [(4, y, z) for y in np.linspace(-2, 2, 30).tolist() for z in np.linspace(-1, 1, 20).tolist()]


@pytest.mark.parametrize("name", ["a.xyz", "a.pcd", "a.ply"])
def test_missing_values_may_be_spelled_as_on_windows(tmp_path, name):
    missing = [("1.#QNAN", "-1.#IND00", "-nan(ind)")]
    scan = text_cloud(tmp_path / name, missing + WALL + missing)
    np.testing.assert_allclose(scan.points, [[np.nan] * 3, *WALL, [np.nan] * 3], atol=1e-6)


@pytest.mark.parametrize(
    "spell", [int, lambda bits: bits | 255 << 24, lambda bits: np.uint32(bits).view("f4")]
)
def test_a_packed_color_may_be_a_whole_number_or_a_float_with_its_bits(tmp_path, spell):
    rows = [(*point, spell(place % 256 << 16 | 0x4007)) for place, point in enumerate(WALL)]
    scan = text_cloud(tmp_path / "a.pcd", rows, "x y z rgb")
    assert scan.color.tolist() == [[place % 256, 0x40, 7] for place in range(len(WALL))]


def test_a_typographic_minus_is_a_minus(tmp_path):
    rows = [[str(value).replace("-", "−") for value in point] for point in WALL]
    np.testing.assert_allclose(text_cloud(tmp_path / "a.xyz", rows).points, WALL, atol=1e-6)
