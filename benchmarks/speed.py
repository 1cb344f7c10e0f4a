"""The default tracker's speed beside what bounds it: decoding, the frame's size and the processor's arithmetic.

python benchmarks/speed.py [command] [size] [peak] [batch] [precision] [--weights EXPORT] [--frames N]
"""

import argparse
import itertools
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path

import av
import numpy as np

import keepsight
from keepsight.loading import configured, exported_settings, load_model, weights_path
from keepsight.media.encoding import VideoWriter
from keepsight.media.frames import Frame
from keepsight.media.synthetic import SyntheticClip
from keepsight.methods.registry import DEFAULT_TRACKER, TRACKERS
from keepsight.runtime.openvino import openvino
from keepsight.runtime.processor import thread_limit
from keepsight.timing.machine import describe_processor
from keepsight.timing.race import images_of
from keepsight.timing.stages import timed_frames
from keepsight.weights.exports import graph_file

ENTRY = TRACKERS[DEFAULT_TRACKER]
LAP = 200  # frames, there and back, which the long video repeats
MATRIX_SIDE = 2048
TARGETS = 4
CAP, INSTRUCTION_SETS = "ONEDNN_MAX_CPU_ISA", ("AVX2", "AVX2_VNNI", "AVX512_CORE", "ALL")


def write_long_video(clip: SyntheticClip, path: Path, frames: int) -> None:
    lap = path.with_stem("lap")
    with VideoWriter(lap) as writer:
        for index in range(min(LAP, frames)):
            writer.write(Frame(index, index / 30, clip.image(min(index, LAP - index))))
    with av.open(path, "w") as video:
        for start in range(0, frames, LAP):
            with av.open(lap) as source:
                template = source.streams.video[0]
                stream = video.streams.video[0] if start else video.add_stream_from_template(template)
                shift = round(start / 30 / template.time_base)
                for packet in filter(lambda packet: packet.size, source.demux(template)):
                    packet.pts, packet.dts, packet.stream = packet.pts + shift, packet.dts + shift, stream
                    video.mux(packet)


def whole_command(weights: Path, frames: int) -> None:
    clip = SyntheticClip(LAP, 1920, 1080)
    with tempfile.TemporaryDirectory() as folder:
        write_long_video(clip, video := Path(folder, "long.mp4"), frames)
        tracker, images = keepsight.create(weights=weights), images_of(str(video))
        tracker.init(next(images), clip.box(0))
        stages = list(timed_frames(tracker, images))
        track = ["track", video, "--box", ",".join(map(str, clip.box(0))), "--weights", weights, "-o", f"{video}.csv"]
        began = time.perf_counter()
        subprocess.run([sys.executable, "-m", "keepsight", *track], check=True, stderr=subprocess.DEVNULL)
        command = time.perf_counter() - began
    tracking, decoding = sum(each.tracker for each in stages), sum(each.decode for each in stages)
    print(
        f"keepsight track on {1 + len(stages)} frames of 1080p H.264: {command:.1f} s; tracker {tracking:.1f} s plus "
        f"decoding {decoding:.1f} s; ratio {command / (tracking + decoding):.2f}"
    )


def frame_size(weights: Path, frames: int = 40) -> None:
    runs = []
    for clip in (SyntheticClip(frames, 3840, 2160), SyntheticClip(frames, 854, 480)):
        tracker, images = keepsight.create(weights=weights), iter(clip)
        tracker.init(next(images), clip.box(0))
        runs.append(timed_frames(tracker, images))
    large, small = (
        statistics.median(each.tracker for each in run) for run in zip(*zip(*runs, strict=True), strict=True)
    )
    print(f"tracker alone: 4K {1e3 * large:.1f} ms, 480p {1e3 * small:.1f} ms; ratio {large / small:.2f}")


def median_seconds(*jobs: Callable[[], object], rounds: int = 5, turn: int = 8) -> list[float]:
    """The jobs take turns."""
    times: list[list[float]] = [[] for _ in jobs]
    for _, (job, kept), _ in itertools.product(range(rounds), zip(jobs, times, strict=True), range(turn)):
        began = time.perf_counter()
        job()
        kept.append(time.perf_counter() - began)
    return [statistics.median(kept) for kept in times]


def matrix_product(precision: str) -> Callable[[], object]:
    """One large product on OpenVINO, which runs it in int8 where both sides are marked as quantised."""
    ops, matrix = openvino.opset13, np.random.default_rng(0).random((MATRIX_SIDE, MATRIX_SIDE), np.float32)
    given = ops.parameter(matrix.shape, np.float32)
    left, right = given, ops.constant(2 * matrix - 1)
    if precision == "int8":
        left = ops.fake_quantize(left, *np.float32([0, 1, 0, 1]), 256)
        right = ops.fake_quantize(right, *np.float32([-1, 1, -1, 1]), 255)
    options = {
        "INFERENCE_PRECISION_HINT": "bf16" if precision == "bfloat16" else "f32",
        "INFERENCE_NUM_THREADS": thread_limit() or 0,
    }
    product = openvino.Core().compile_model(
        openvino.Model([ops.matmul(left, right, False, True)], [given]), "CPU", options
    )
    return partial(product, matrix, share_inputs=True, share_outputs=True)


def torch_model(weights: Path):
    return load_model(ENTRY, configured(ENTRY, exported_settings(ENTRY, weights)), weights)


def share_of_peak(weights: Path) -> None:
    from torch.nn.attention import SDPBackend, sdpa_kernel
    from torch.utils.flop_counter import FlopCounterMode

    model = torch_model(weights).requires_grad_(False)
    inputs = model.graphs()["search"].inputs.values()
    with sdpa_kernel(SDPBackend.MATH), FlopCounterMode(display=False) as counter:  # fused attention is not counted
        model.search(*inputs)
    network = keepsight.create(weights=weights).method.network
    search = partial(network, "search", *(tensor.numpy() for tensor in inputs))
    ours, theirs = median_seconds(search, matrix_product(network.description.split()[-1]))
    rate, peak = counter.get_total_flops() / ours / 1e9, 2 * MATRIX_SIDE**3 / theirs / 1e9
    print(
        f"{network.description}: {counter.get_total_flops() / 1e9:.1f} G operations in {1e3 * ours:.1f} ms are "
        f"{rate:.0f} G/s; a matrix product reaches {peak:.0f} G/s; share {rate / peak:.0%}"
    )


def batching(weights: Path, frames: int = 60) -> None:
    clip, lender = SyntheticClip(frames, 1280, 720), keepsight.create(weights=weights)
    first, *later = clip
    together, alone = ([lender.spawn() for _ in range(TARGETS)] for _ in range(2))
    for tracker in (*together, *alone):
        tracker.init(first, clip.box(0))
    batched, in_turn = iter(later), iter(later)

    def update_each() -> None:
        image = next(in_turn)
        for tracker in alone:
            tracker.update(image)

    batch, turns = median_seconds(lambda: keepsight.update_all(together, next(batched)), update_each)
    print(
        f"{lender.method.network.description}, {TARGETS} targets: {1e3 * batch:.1f} ms a frame as a batch, "
        f"{1e3 * turns:.1f} ms in turn; ratio {batch / turns:.2f}"
    )


def capped_search(weights: Path, *, int8: bool) -> tuple[Callable[[], object], str]:
    """The search graph on one thread, and the kernel of most of its products, which shows that the cap holds."""
    core = openvino.Core()
    model = core.read_model(graph_file(weights, "search", int8=int8))
    # A plain float product goes to MLAS, which ignores the cap. With a step fused into it, it goes to oneDNN.
    for node in () if int8 else model.get_ops():
        if node.type_info.name == "Add" and any(each.node.type_info.name == "MatMul" for each in node.input_values()):
            readers, clamped = node.output(0).get_target_inputs(), openvino.opset13.clamp(node, -1e30, 1e30)
            for reader in readers:
                reader.replace_source_output(clamped.output(0))
    compiled = core.compile_model(model, "CPU", {"INFERENCE_PRECISION_HINT": "f32", "INFERENCE_NUM_THREADS": 1})
    layers = [node.rt_info for node in compiled.get_runtime_model().get_ops()]
    kernels = Counter(each["primitiveType"].astype(str) for each in layers if "Fully" in each["layerType"].astype(str))
    inputs = [np.ones(each.shape, each.element_type.to_dtype()) for each in compiled.inputs]
    return partial(compiled, inputs), kernels.most_common(1)[0][0]


def precisions(weights: Path) -> None:
    """oneDNN reads the cap once, so each gets a process."""
    if CAP not in os.environ:
        for cap in INSTRUCTION_SETS:
            command = [sys.executable, __file__, "precision", "--weights", weights]
            print(subprocess.check_output(command, env=os.environ | {CAP: cap}, text=True).splitlines()[-1])
        return
    jobs, kernels = zip(*(capped_search(weights, int8=int8) for int8 in (True, False)), strict=True)
    low, full = median_seconds(*jobs, turn=4)
    print(
        f"at most {os.environ[CAP]}: int8 {1e3 * low:.1f} ms ({kernels[0]}), float32 {1e3 * full:.1f} ms "
        f"({kernels[1]}); ratio {low / full:.2f}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help="Default: all.")
    parser.add_argument("--weights", help="An export of the default tracker, in place of the shipped one.")
    parser.add_argument("--frames", type=int, default=2000, help="For the whole command.")
    arguments = parser.parse_args()
    command = partial(whole_command, frames=arguments.frames)
    parts = {"command": command, "size": frame_size, "peak": share_of_peak, "batch": batching, "precision": precisions}
    print(describe_processor())
    for part in arguments.parts or parts:
        parts[part](weights_path(ENTRY, arguments.weights))


if __name__ == "__main__":
    main()
