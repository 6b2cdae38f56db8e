"""Every output is written whole or not at all."""

import pytest

import medfast
from tests.deployment.patients import patients

resource = pytest.importorskip("resource")


def test_a_full_disk_leaves_the_earlier_file_whole(tmp_path):
    rows, path = patients(60), tmp_path / "output"
    model = medfast.train(rows, model="naive-bayes", folds=2)
    path.write_bytes(b"earlier")
    writers = [
        lambda: model.save(path),
        lambda: model.predict_file(rows, path),
        lambda: model.validate(rows, report=path),
        lambda: medfast.compare(rows, models="naive-bayes", folds=2, report=path),
    ]
    import matplotlib.font_manager  # noqa: F401 (it writes its cache when first imported)

    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    for write in writers:
        resource.setrlimit(resource.RLIMIT_FSIZE, (500, usual[1]))
        try:
            with pytest.raises(OSError, match=r"too large: '.*output'"):
                write()
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, usual)
        assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"earlier"]
