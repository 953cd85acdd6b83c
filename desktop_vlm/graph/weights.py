"""Reading a checkpoint one tensor at a time, and keeping count of what was read."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from desktop_vlm.errors import ModelError
from desktop_vlm.graph.deferred import NDArray, np
from desktop_vlm.language import tr, trn

Floats = NDArray["np.float32"]
Arrays = Mapping[str, NDArray[Any]]

# Tables that older transformers saved beside the weights, and that are computed here.
_BUFFERS = (".rotary_emb.inv_freq", ".position_ids")


def _open(path: Path, backend: str) -> Any:
    import ml_dtypes  # noqa: F401  (teaches NumPy bfloat16)
    import safetensors

    try:
        return safetensors.safe_open(path, "numpy", backend=backend)
    except (OSError, safetensors.SafetensorError) as error:
        raise ModelError(
            tr("The weights in {path} cannot be read ({error}). Get the model again.", path=path, error=error)
        ) from error


@dataclass(frozen=True)
class EmbeddingTable:
    """Where a model keeps its tokens' embeddings."""

    name: str
    shape: tuple[int, int]
    scale: float = 1.0


class Checkpoint:
    """One or more safetensors files. `on_read` is called with the number of values in each tensor taken."""

    def __init__(self, files: Sequence[Path], on_read: Callable[[int], None] | None = None) -> None:
        self._on_read = on_read
        self._holder: dict[str, tuple[Path, Any]] = {}
        for path in files:
            file = _open(path, "pread")  # mapped pages would count as our memory until the build ends
            self._holder.update(dict.fromkeys(file.keys(), (path, file)))
        self._unused = {name for name in self._holder if not name.endswith(_BUFFERS)}

    def size(self, belongs: Callable[[str], bool]) -> int:
        """The number of values in the tensors whose names `belongs` accepts."""
        return sum(int(np.prod(self.shape(name))) for name in self._holder if belongs(name))

    def has(self, start: str) -> bool:
        """Whether any tensor's name starts so."""
        return any(name.startswith(start) for name in self._holder)

    def take(self, name: str, shape: tuple[int, ...], rows: slice | None = None) -> Floats:
        self.claim(name, shape)
        path, file = self._holder[name]
        stored = _open(path, "mmap").get_slice(name)[rows] if rows else file.get_tensor(name)
        values: Floats = stored.astype(np.float32, copy=False)
        if not np.isfinite(values).all():
            raise ModelError(
                tr("The model's weight {name} holds values that are not numbers. Get the model again.", name=name)
            )
        if self._on_read:
            self._on_read(values.size)
        return values

    def claim(self, name: str, shape: tuple[int, ...]) -> None:
        """Check a tensor and count it as used, without reading it."""
        if name not in self._holder:
            raise ModelError(
                tr("The model's weight {name} is missing. Its files are incomplete, or of another model.", name=name)
            )
        if (found := self.shape(name)) != shape:
            raise ModelError(
                tr(
                    "The model's weight {name} has shape {found}, but its config.json implies {shape}. Use the "
                    "config.json that was saved with these weights.",
                    name=name,
                    found=list(found),
                    shape=list(shape),
                )
            )
        if (kind := self._holder[name][1].get_slice(name).get_dtype()) not in ("F64", "F32", "F16", "BF16"):
            raise ModelError(
                tr(
                    "The model's weight {name} is stored as {kind}. Use the model's unquantised weights.",
                    name=name,
                    kind=kind,
                )
            )
        self._unused.discard(name)

    def allow_unused(self, name: str) -> None:
        """Allow a tensor that may be present and is rightly not needed."""
        self._unused.discard(name)

    def require_all_used(self, belongs: Callable[[str], bool]) -> None:
        if unused := sorted(filter(belongs, self._unused)):
            names = ", ".join(unused[:3])
            if len(unused) > 3:
                names = trn("{name} and {count:,} more", "{name} and {count:,} more", len(unused) - 3, name=names)
            raise ModelError(
                tr(
                    "The model has unused weights ({names}), so its answers would be wrong. Its config.json does not "
                    "match, or it has parts that are not supported; merge any adapter first.",
                    names=names,
                )
            )

    def table(self, table: EmbeddingTable) -> Callable[[int], Floats]:
        """A look-up of single rows, straight from the file, so that the table is neither loaded nor stored again."""
        self.claim(table.name, table.shape)
        rows = _open(self._holder[table.name][0], "mmap").get_slice(table.name)

        def look_up(row: int) -> Floats:
            if row >= table.shape[0]:
                raise ModelError(
                    tr("The model's tokenizer has more tokens than {table}. Use its own tokenizer.", table=table.name)
                )
            return np.asarray(rows[row : row + 1][0], dtype=np.float32) * np.float32(table.scale)

        return look_up

    def shape(self, name: str) -> tuple[int, ...]:
        return tuple(self._holder[name][1].get_slice(name).get_shape())


@dataclass(frozen=True)
class Weights:
    """A place in a checkpoint's tree of names: `w / "mlp" / "fc1"`."""

    checkpoint: Checkpoint
    prefix: str = ""

    def __truediv__(self, part: str | int) -> "Weights":
        return Weights(self.checkpoint, f"{self.prefix}{part}.")

    @property
    def exists(self) -> bool:
        return self.checkpoint.has(self.prefix)

    def either(self, *spellings: str) -> "Weights":
        """Releases of transformers differ in their names. If none is there, the first is the one to be missed."""
        return next((self / name for name in spellings if (self / name).exists), self / spellings[0])

    def array(self, name: str, *shape: int) -> Floats:
        return self.checkpoint.take(self.prefix + name, shape)

    def table(self, rows: int, width: int, scale: float = 1.0) -> EmbeddingTable:
        return EmbeddingTable(f"{self.prefix}weight", (rows, width), scale)

    def weight(self, *shape: int, rows: slice | None = None) -> Floats:
        return self.checkpoint.take(f"{self.prefix}weight", shape, rows)

    def bias(self, width: int) -> Floats:
        return self.checkpoint.take(f"{self.prefix}bias", (width,))
