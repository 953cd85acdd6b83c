"""Captions a minute for eight clients at once: `desktop-vlm serve` against `llama-server` with eight slots.

Both have SmolVLM-500M at 8 bits, see one tile, are greedy, and get the same requests. They take turns, and neither sees
a picture twice. Run `compare_peers.py --rows tune` first: it builds llama.cpp and finds its best settings.
"""

import argparse
import base64
import json
import statistics
import subprocess
import sys
import time
import urllib.request
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import setup
from peers import llama
from peers.engine import LLAMA, PROMPT, US, Reply, threads
from peers.experiments import CAPTION_TOKENS
from peers.pictures import tuning, unseen

from desktop_vlm.backends.system import processor

CLIENTS = 8
_DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


@contextmanager
def serving(*options: str | Path, environment: Mapping[str, str] | None = None) -> Iterator[tuple[str, int]]:
    """Our server's address and process id."""
    command = [sys.executable, "-m", "desktop_vlm", "serve", "--port", "0", "--device", "cpu", *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as process:
        try:
            assert process.stdout
            yield process.stdout.readline().strip() or sys.exit("The server did not start."), process.pid
        finally:
            process.terminate()


def caption(url: str, picture: Path, tokens: int) -> Reply:
    start, address = time.perf_counter(), f"data:image/jpeg;base64,{base64.b64encode(picture.read_bytes()).decode()}"
    content = [{"type": "image_url", "image_url": {"url": address}}, {"type": "text", "text": PROMPT}]
    body = json.dumps({"messages": [{"role": "user", "content": content}], "max_tokens": tokens}).encode()
    request = urllib.request.Request(f"{url}/v1/chat/completions", body, {"Content-Type": "application/json"})
    with _DIRECT.open(request) as response:
        usage = json.load(response)["usage"]
    return Reply(time.perf_counter() - start, usage["prompt_tokens"], usage["completion_tokens"], 0)


def run_round(name: str, url: str, pictures: Sequence[Path], tokens: int) -> float:
    start = time.perf_counter()
    with ThreadPoolExecutor(CLIENTS) as clients:
        replies = list(clients.map(lambda picture: caption(url, picture, tokens), pictures))
    rate = 60 * len(replies) / (time.perf_counter() - start)
    read, written, wait = (
        statistics.mean(getattr(reply, field) for reply in replies)
        for field in ("prompt_tokens", "new_tokens", "seconds")
    )
    print(f"  {name}: {rate:.1f} a minute; each read {read:.0f} tokens, wrote {written:.1f} and took {wait:.1f} s")
    return rate


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    setup.add_options(parser)
    add = parser.add_argument
    add("--rounds", type=int, default=2, metavar="N", help="default: %(default)s")
    add("--pictures", type=int, default=16, metavar="N", help="in a round (default: %(default)s)")
    add("--tokens", type=int, default=CAPTION_TOKENS, metavar="N", help="of a caption (default: %(default)s)")
    add("--checked", action="store_true", help="also time our answers with their checks, which llama.cpp lacks")
    add("--results", type=Path, default=setup.PEER_RESULTS, metavar="FILE", help="of compare_peers.py")
    options = parser.parse_args()
    spare, *pictures = unseen(options.data)
    if len(pictures) < options.rounds * options.pictures:
        sys.exit(f"There are only {len(pictures)} pictures. Lower --rounds or --pictures.")
    settings = llama.best(llama.tuned(options.results, tuning(options.data)[:2]), 8, "reading", "writing")
    print(
        f"{processor()}, {threads()} threads; mmproj {settings.projector}, flash attention {settings.flash_attention}"
    )
    with ExitStack() as stack:
        peer = stack.enter_context(closing(llama.Server(settings, one_tile=True, slots=CLIENTS)))
        urls = {LLAMA: peer.url}
        for name in [US, *[f"{US}, checked"] * options.checked]:
            checks = ["--unchecked"] * (name == US)
            urls[name], _ = stack.enter_context(
                serving("--model", setup.MODEL, "--precision", "int8", "--detail", "low", *checks)
            )
        if max(read := [caption(url, spare, 2).prompt_tokens for url in urls.values()]) - min(read) > 16:
            sys.exit(f"The servers do not see the same tiles: their prompts have {read} tokens.")
        rates: dict[str, list[float]] = {name: [] for name in urls}
        for place in range(options.rounds):
            print(f"Round {place + 1}")
            chosen = pictures[place * options.pictures :][: options.pictures]
            for name in list(urls)[:: -1 if place % 2 else 1]:
                rates[name].append(run_round(name, urls[name], chosen, options.tokens))
    for name, each in rates.items():
        times = statistics.median(ours / theirs for ours, theirs in zip(each, rates[LLAMA], strict=True))
        print(f"{name}: {statistics.median(each):.1f} captions a minute, {times:.2f} times llama-server")


if __name__ == "__main__":
    main()
