import os
import subprocess
import sys
from pathlib import Path

from glmkit import regenerate

KERNEL = Path("glmkit/kernels/generated/poisson.py")


def test_no_generated_file_is_stale_under_another_hash_seed():
    command = [sys.executable, "-m", "glmkit.regenerate", "--check"]
    environment = os.environ | {"PYTHONHASHSEED": "12345"}
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert (result.returncode, result.stdout) == (0, ""), result.stderr


def test_edited_missing_and_left_over_files_are_reported_and_then_put_right(
    tmp_path, monkeypatch, capsys
):
    missing, left_over = KERNEL.with_name("gamma.py"), KERNEL.with_name("old.py")
    monkeypatch.setattr(regenerate, "generated_files", lambda: {KERNEL: "new", missing: "new"})
    (tmp_path / KERNEL).parent.mkdir(parents=True)
    (tmp_path / KERNEL).write_text("edited")
    (tmp_path / left_over).write_text("old")

    assert regenerate.main(["--check"], tmp_path) == 1
    assert capsys.readouterr().out.split()[1::2] == [str(missing), str(left_over), str(KERNEL)]
    assert (tmp_path / KERNEL).read_text() == "edited"

    assert regenerate.main([], tmp_path) == 0
    assert regenerate.main(["--check"], tmp_path) == 0
    assert not (tmp_path / left_over).exists()
