"""A real llama-server on loopback, with its default slots."""

import json
import socket
import subprocess
import time
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

from programs import LLAMA, environment

PROMPT = "Count from one to twenty in words: one, two, three, four. Again: one, two, three,"
OTHERS = ["The capital of France is", "def fibonacci(n):" * 9, "Once upon a time, " * 20]


@contextmanager
def server(log, *options):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def ask(path, **body):
        data = json.dumps(body).encode() if body else None
        with opener.open(f"http://127.0.0.1:{port}/{path}", data, timeout=300) as reply:
            return json.load(reply)

    def complete(prompt, cache=False):
        sampling = {"n_predict": 48, "temperature": 0, "n_probs": 5, "ignore_eos": True}
        return ask("completion", prompt=prompt, cache_prompt=cache, **sampling)

    command = [LLAMA / "bin/llama-server", "-m", LLAMA / "model-q4_0.gguf", "--port", str(port)]
    with log.open("w") as file:
        process = subprocess.Popen([*command, *options], env=environment(), stderr=file)
    try:
        deadline = time.monotonic() + 120
        while True:
            assert process.poll() is None and time.monotonic() < deadline, log.read_text()
            with suppress(OSError):
                assert ask("props")["total_slots"] == 4
                break
            time.sleep(0.2)
        yield complete
    finally:
        process.kill()
        process.wait()


def test_a_request_has_the_same_tokens_and_probabilities_however_it_is_served(tmp_path):
    replies = {}
    with server(tmp_path / "log") as complete:
        alone = complete(PROMPT)["completion_probabilities"]
        with ThreadPoolExecutor(4) as pool:
            replies["among others"] = list(pool.map(complete, [*OTHERS, PROMPT]))[-1]
        replies["cached"] = complete(PROMPT, cache=True)
    with server(
        tmp_path / "log", "-md", LLAMA / "model-q8_0.gguf", "--spec-type", "draft-simple"
    ) as complete:
        replies["with drafts"] = complete(PROMPT)

    assert len(alone) == 48 and len(alone[-1]["top_logprobs"]) == 5
    assert replies["cached"]["timings"]["cache_n"] > 10
    assert replies["with drafts"]["timings"]["draft_n_accepted"] > 0
    for way, reply in replies.items():
        assert reply["completion_probabilities"] == alone, way
