"""Clips from video files, against torchcodec (approximate seeking) with torchvision v2 or transformers, on one thread.

torchcodec needs FFmpeg's shared libraries, such as conda-forge's, on LD_LIBRARY_PATH. The videos are pans over the
photos. They are made once, and kept in --videos.
"""

import functools
import itertools
import os
import tempfile
from pathlib import Path

import av
import numpy as np
import torch
import transformers
from torchcodec.decoders import VideoDecoder
from torchvision.transforms import v2

import pixfeed as pf
from benchmarks import harness

NORMALIZE = v2.ToDtype(torch.float32, scale=True), v2.Normalize(pf.IMAGENET_MEAN, pf.IMAGENET_STD)
H264 = "libx264", {"preset": "veryfast", "crf": "23"}
AV1 = "libsvtav1", {"preset": "10", "crf": "30", "g": "2"}  # LeRobot's quality and keyframes
SAMPLES = 12
PUBLISHED_SIZE = {"shortest_edge": 4096, "longest_edge": 25165824}


def made(path, photo, size, count, codec):
    """A pan, with a second picture that crosses it and a little sensor noise."""
    if path.exists():
        return str(path)
    height, width = size
    scene = pf.resize(pf.read(photo), (height + count, width + 2 * count), interpolation="bicubic")
    inset, noise = pf.resize(scene, height // 3), np.random.default_rng(0).integers(0, 6, scene.shape, np.uint8)
    with av.open(partial := path.with_suffix(".partial"), "w", format="mp4") as output:
        stream = output.add_stream(codec[0], rate=30, options=codec[1], height=height, width=width)
        for n in range(count):
            frame = (
                np.minimum(scene[n : n + height, 2 * n : 2 * n + width], 250)
                + noise[n % 7 :, n % 11 :][:height, :width]
            )
            top, left = 3 * n % (height - inset.shape[0]), 5 * n % (width - inset.shape[1])
            frame[top : top + inset.shape[0], left : left + inset.shape[1]] = inset
            output.mux(stream.encode(av.VideoFrame.from_ndarray(frame, format="rgb24")))
        output.mux(stream.encode())
    return str(partial.rename(path))


def decoder(path):
    return VideoDecoder(path, seek_mode="approximate", num_ffmpeg_threads=1)


def action(path):
    """Both open the file and read its index for every clip, as with a dataset of very many files."""
    theirs = v2.Compose([v2.RandomResizedCrop(224), v2.RandAugment(), *NORMALIZE])
    ours = pf.Pipeline.from_torchvision(theirs, input="tensor")
    clips = [list(range(start, start + 64, 4)) for start in np.linspace(0, 235, SAMPLES, dtype=int)]
    stamps = itertools.count(1)

    def with_torchcodec():
        torch.manual_seed(0)
        for indices in clips:
            theirs(decoder(path).get_frames_at(indices).data)

    def with_pixfeed():
        for seed, indices in enumerate(clips):
            os.utime(path, (0, next(stamps)))  # pixfeed takes it for another file
            ours(pf.Frames(path, indices), seed=seed)

    return with_torchcodec, with_pixfeed, SAMPLES


def robot(path):
    """Both keep the file open, as LeRobot does."""
    jitter = v2.ColorJitter(0.2, 0.2, 0.5, 0.05)
    theirs = v2.Compose([jitter, v2.RandomAdjustSharpness(1.5, p=1), NORMALIZE[0]])
    ours, opened = pf.Pipeline.from_torchvision(theirs, input="tensor"), decoder(path)
    pairs = [[start, start + 3] for start in np.random.default_rng(0).integers(140, size=SAMPLES).tolist()]
    return (
        lambda: [theirs(opened.get_frames_at(pair).data).shape for pair in pairs],
        lambda: [ours(pf.Frames(path, pair), seed=seed).shape for seed, pair in enumerate(pairs)],
        SAMPLES,
    )


def qwen(path, given, **settings):
    """`given` turns torchcodec's frames into what both processors get. With None, both read the file."""
    theirs = transformers.Qwen3VLVideoProcessor(**settings)
    ours = pf.Processor.from_pretrained(theirs.to_dict())
    indices, options = list(ours.info(path).frames), {"do_sample_frames": False, "return_tensors": "pt"}
    if given is None:
        return (
            lambda: theirs(decoder(path).get_frames_at(indices).data, **options),
            lambda: ours(videos=path, threads=1, return_tensors="pt"),
            1,
        )
    frames = given(decoder(path).get_frames_at(indices).data)
    return lambda: theirs(frames, **options), lambda: ours(videos=frames, threads=1, **options), 1


def as_array(frames):
    return frames.permute(0, 2, 3, 1).numpy()


def threads_gain(path, rounds):
    pipe = pf.Pipeline([pf.RandomClip(16, stride=4), pf.RandomResizedCrop(224), pf.RandAugment(), pf.Normalize()])
    counts = 1, min(os.cpu_count(), 4)
    runs = {count: functools.partial(pipe.batch, [path] * 16, threads=count, seed=0) for count in counts}
    times = harness.best_times(runs, rounds)
    print(f"\n{counts[1]} threads are {times[1] / times[counts[1]]:.2f} times as fast as one on the action clips")


def main():
    parser = harness.arguments(__doc__)
    parser.add_argument("--videos", type=Path, default=Path(tempfile.gettempdir(), "pixfeed-benchmark-videos"))
    parser.set_defaults(rounds=3)
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    transformers.logging.set_verbosity_error()
    os.environ.setdefault("SVT_LOG", "1")
    arguments.videos.mkdir(exist_ok=True)
    photo = harness.jpeg_paths(arguments.photos)[0]
    small = made(arguments.videos / "action.mp4", photo, (256, 456), 300, H264)
    keyed = made(arguments.videos / "action-60.mp4", photo, (256, 456), 300, (H264[0], H264[1] | {"g": "60"}))
    camera = made(arguments.videos / "robot.mp4", photo, (480, 640), 150, AV1)
    large = made(arguments.videos / "720p.mp4", photo, (720, 1280), 300, H264)
    rows = []
    for name, (theirs, ours, count) in {
        "16 frames, 4 apart, of 456x256 H.264 with keyframes 60 apart; resized crop, RandAugment": action(keyed),
        "the same, with keyframes 250 apart": action(small),
        "2 frames of 640x480 AV1; colour jitter, sharpness": robot(camera),
        "Qwen3-VL on 10 s of 720p H.264": qwen(large, None),
        "Qwen3-VL on its 20 frames, as an array": qwen(large, as_array),
        "the same, as the contiguous tensor of transformers' loader": qwen(large, torch.Tensor.contiguous),
        "the same, as torchcodec's channels-last tensor": qwen(large, torch.Tensor.detach),
        "the same, with the published models' larger size": qwen(large, torch.Tensor.detach, size=PUBLISHED_SIZE),
    }.items():
        peer, own = harness.best_times({"peer": theirs, "pixfeed": ours}, arguments.rounds).values()
        rows.append([name, f"{1000 * peer / count:.1f}", f"{1000 * own / count:.1f}", f"{peer / own:.2f}x"])
    harness.print_table(f"Milliseconds a sample. {harness.machine()}", ["work", "peer", "pixfeed", "gain"], rows)
    threads_gain(small, arguments.rounds)


if __name__ == "__main__":
    main()
