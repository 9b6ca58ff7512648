"""Programs outside the tree, built against samebit in each way that the docs give."""

import shlex

import pytest
from install_tools import CONSUMER, ROOT, build_consumer, check_programs, no_packages, run


@pytest.mark.parametrize(("language", "parts"), [("C", ["io", "blas"]), ("CXX", [])])
def test_find_package(prefix, tmp_path, language, parts):
    options = [f"-DCMAKE_PREFIX_PATH={prefix}", f"-DPARTS={';'.join(parts)}"]
    check_programs(build_consumer(tmp_path, f"-DLANGUAGE={language}", *options), parts)


def test_find_package_names_a_missing_component(static, tmp_path):
    with pytest.raises(AssertionError, match="without the component 'other'"):
        build_consumer(tmp_path, "-DLANGUAGE=C", f"-DCMAKE_PREFIX_PATH={static}", "-DPARTS=other")


def test_pkg_config(prefix, tmp_path):
    (directory,) = prefix.glob("**/pkgconfig")
    strict = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror"]
    for name, package in [("multiply", "samebit"), ("io", "samebit-io"), ("blas", "samebit-blas")]:
        flags = run("pkg-config", "--cflags", "--libs", package, PKG_CONFIG_LIBDIR=str(directory))
        link = [*shlex.split(flags.stdout), f"-Wl,-rpath,{directory.parent}"]
        run("cc", *strict, CONSUMER / f"{name}.c", "-o", tmp_path / name, *link)
    check_programs(tmp_path, ["io", "blas"])


def test_a_subdirectory_leaves_its_parent_alone(parent):
    assert not (parent.parent / "installed").exists()
    assert not (parent / "CPackConfig.cmake").exists()
    assert "CMAKE_BUILD_TYPE:STRING=\n" in (parent / "CMakeCache.txt").read_text()


def test_plain_cmake_needs_no_package_and_optimizes(tmp_path):
    run("cmake", "-GNinja", "-S", ROOT, "-B", tmp_path, *no_packages(tmp_path))
    commands = run("ninja", "-C", tmp_path, "-t", "commands").stdout
    assert all(part in commands for part in ["-O3", "libsamebit.a", "libsamebit_blas.so"])
    with pytest.raises(AssertionError, match="nlohmann_json"):
        run("cmake", tmp_path, "-DSAMEBIT_BUILD_IO=ON")


@pytest.mark.parametrize(
    ("target", "reason"), [("i686-linux-gnu", "64-bit"), ("powerpc64-linux-gnu", "little-endian")]
)
def test_a_cpu_that_it_cannot_serve_is_refused(tmp_path, target, reason):
    options = [f"-DCMAKE_{language}_COMPILER_TARGET={target}" for language in ("C", "CXX")]
    options += ["-DCMAKE_SYSTEM_NAME=Linux", "-DCMAKE_TRY_COMPILE_TARGET_TYPE=STATIC_LIBRARY"]
    with pytest.raises(AssertionError, match=f"samebit needs a {reason} CPU"):
        run("cmake", "-GNinja", "-S", ROOT, "-B", tmp_path, *options, CC="clang", CXX="clang++")
