"""pixfeed.torch.crop_and_resize on a CUDA device, against torchvision's roi_align on the same boxes.

"Call" is the wall time of back-to-back eager calls, Python included. "GPU" is the time of the kernels alone, replayed
from a CUDA graph. The backward is the image gradient, since roi_align has none for boxes.
"""

import functools

import torch
from torchvision.ops import roi_align

from benchmarks import harness
from benchmarks.crop_resize import WORKS
from pixfeed.torch import crop_and_resize

CALLS = 50


def contenders(work, dtype):
    """For each: a function of the images, the images, and a gradient in the layout of its result."""
    images, boxes, indices, grad = work.arrays()
    images, grad = (torch.from_numpy(array).to("cuda", dtype) for array in (images, grad))
    boxes, indices = torch.from_numpy(work.pixel_boxes(boxes)).cuda(), torch.from_numpy(indices).cuda()
    rois = torch.column_stack([indices, boxes]).to(dtype)
    nchw = [tensor.permute(0, 3, 1, 2).contiguous() for tensor in (images, grad)]
    ours = functools.partial(crop_and_resize, boxes=boxes, box_indices=indices, size=work.side, like="torch")
    return {
        "roi_align": (lambda x: roi_align(x, rois, work.side, sampling_ratio=1, aligned=True), *nchw),
        "NCHW": (functools.partial(ours, layout="NCHW"), *nchw),
        "NHWC": (ours, images, grad),
        "NCHW, unchecked": (functools.partial(ours, layout="NCHW", check_boxes=False), *nchw),
        "NHWC, unchecked": (functools.partial(ours, check_boxes=False), images, grad),
    }


def forward(function, images, _grad):
    return lambda: function(images)


def backward(function, images, grad):
    images = images.detach().requires_grad_()
    crops = function(images)
    return lambda: torch.autograd.grad(crops, images, grad, retain_graph=True)


def both(function, images, grad):
    images = images.detach().requires_grad_()
    return lambda: torch.autograd.grad(function(images), images, grad)


def eager(prepare):
    call = prepare()

    def run():
        for _ in range(CALLS):
            call()
        torch.cuda.synchronize()

    return run


def replayed(prepare):
    # A backward runs on the stream of its forward, so that must be the stream that is captured.
    stream, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
    with torch.cuda.stream(stream):
        call = prepare()
        call()
        with torch.cuda.graph(graph, stream=stream):
            for _ in range(CALLS):
                call()
    # Holding `call` keeps alive the tensors that the graph reads.
    return lambda _call=call: (graph.replay(), torch.cuda.synchronize())


def main():
    rounds = harness.arguments(__doc__).parse_args().rounds
    for dtype in torch.float32, torch.float16:
        rows = []
        for work in WORKS:
            entries = contenders(work, dtype)
            for direction in forward, backward, both:
                for clock, timed in {"call": eager, "GPU": replayed}.items():
                    runs = {name: timed(functools.partial(direction, *entry)) for name, entry in entries.items()}
                    times = harness.best_times(runs, rounds).values()
                    rows.append([work, direction.__name__, clock, *(f"{time / CALLS * 1e6:.0f}" for time in times)])
        title = f"{dtype}, microseconds. {torch.cuda.get_device_name()}, torch {torch.__version__}; {harness.machine()}"
        harness.print_table(title, ["work", "direction", "time", *entries], rows)


if __name__ == "__main__":
    main()
