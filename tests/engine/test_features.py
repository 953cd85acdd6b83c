import os

import numpy as np

from desktop_vlm.engine.features import FeatureCache

FEATURES = np.arange(12, dtype=np.float32).reshape(3, 4)


def test_features_outlive_the_process_but_not_the_encoder(tmp_path):
    FeatureCache("one", tmp_path).put("tile", FEATURES)
    np.testing.assert_array_equal(FeatureCache("one", tmp_path).get("tile", 3), FEATURES)
    assert FeatureCache("other", tmp_path).get("tile", 3) is None


def test_a_damaged_file_is_a_miss(tmp_path):
    FeatureCache("one", tmp_path).put("tile", FEATURES)
    (file,) = tmp_path.iterdir()
    file.write_bytes(bytes(file.stat().st_size))
    assert FeatureCache("one", tmp_path).get("tile", 3) is None


def test_the_oldest_go_when_the_limit_is_reached(tmp_path):
    for key in "abc":
        for file in tmp_path.iterdir():
            os.utime(file, (0, file.stat().st_mtime - 10))
        FeatureCache("one", tmp_path, limit=150).put(key, FEATURES)
    assert [FeatureCache("one", tmp_path).get(key, 3) is not None for key in "abc"] == [False, True, True]
