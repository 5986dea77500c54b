import threading


def contents(batches):
    """Batches as values that compare with ==."""
    return [(images.shape, images.dtype, images.tobytes(), list(labels)) for images, labels in batches]


def labels_of(batches):
    return [int(label) for _, labels in batches for label in labels]


def worker_threads():
    return [thread for thread in threading.enumerate() if thread.name == "pixfeed-worker"]


def damage(samples, *indices):
    """Cuts files in half."""
    for index in indices:
        with open(samples[index][0], "r+b") as file:
            file.truncate(len(file.read()) // 2)
