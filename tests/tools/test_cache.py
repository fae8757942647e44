import pytest

from tools import cache


def made(root, calls, *inputs):
    return cache.made(root, "crops", calls.append, "tools.corpus", *inputs)


def test_a_result_is_reused_only_for_the_same_inputs(tmp_path):
    calls = []
    assert made(tmp_path, calls, 1) == made(tmp_path, calls, 1) != made(tmp_path, calls, 2)
    assert len(calls) == 2


def test_a_key_does_not_depend_on_where_the_files_lie(tmp_path):
    def digest(*places):
        for place in places:
            (tmp_path / place).parent.mkdir()
            (tmp_path / place).write_text(place[-1])
        return cache.digest(tmp_path / place for place in places)

    assert digest("a/x", "b/y") == digest("d/x", "c/y") != digest("e/x", "f/z")


def test_a_run_that_stops_leaves_no_result(tmp_path):
    with pytest.raises(ZeroDivisionError):
        cache.made(tmp_path, "crops", lambda folder: 1 / 0, "tools.corpus")
    made(tmp_path, calls := [])
    assert len(calls) == 1


def test_a_recipe_is_all_that_it_imports_and_the_compiled_code():
    names = {file.name for file in cache.sources("tools.training.material")}
    assert {"augment.py", "geometry.py", "_tracker.pyx"} <= names


def test_training_imports_nothing_from_evaluation():
    for command in ("__main__", "own"):
        files = cache.sources(f"tools.training.{command}")
        assert [file for file in files if file.parent.name == "evaluation"] == []
