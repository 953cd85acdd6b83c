"""Captioning on a Ray cluster. It needs the extra `desktop-vlm[ray]`.

with desktop_vlm.ray.connect("local"):
    pictures = ray.data.read_binary_files("photos", include_paths=True)
    pictures.map_batches(desktop_vlm.ray.Captioner, batch_size=8, num_cpus=1).write_parquet("captions")
"""

from desktop_vlm.ray.captioner import Captioner
from desktop_vlm.ray.cluster import connect

__all__ = ["Captioner", "connect"]
