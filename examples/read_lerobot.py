"""Batches of camera frames and actions from a dataset in LeRobot's layout, version 2 or 3, without LeRobot.

    python examples/read_lerobot.py path/to/dataset

It needs the `video` and `parquet` extras.
"""

import argparse
import json
from pathlib import Path

import numpy as np
import pyarrow.parquet

import pixfeed as pf


def table(folder):
    return pyarrow.parquet.read_table(sorted(map(str, folder.rglob("*.parquet"))))


class Robot:
    """A sample is each camera's frames at these offsets in seconds, and the action that was taken."""

    def __init__(self, root, offsets):
        self.root, self.offsets = Path(root), np.array(offsets)
        self.info = json.loads((self.root / "meta/info.json").read_text("utf-8"))
        self.cameras = [name for name, feature in self.info["features"].items() if feature["dtype"] == "video"]
        steps = table(self.root / "data")
        self.episode, self.time = steps["episode_index"].to_numpy(), steps["timestamp"].to_numpy().astype(float)
        self.actions = np.array(steps["action"].to_pylist(), np.float32)
        has_shared_files = (self.root / "meta/episodes").is_dir()  # from version 3, a file holds many episodes
        rows = table(self.root / "meta/episodes").to_pylist() if has_shared_files else []
        self.episodes = {row["episode_index"]: row for row in rows}

    def video(self, camera, episode):
        """The file that holds an episode, and the time at which the episode starts in it."""
        if row := self.episodes.get(episode):
            place = {key: row[f"videos/{camera}/{key}"] for key in ("chunk_index", "file_index", "from_timestamp")}
        else:
            place = {"episode_chunk": episode // self.info["chunks_size"], "episode_index": episode}
        return self.root / self.info["video_path"].format(video_key=camera, **place), place.get("from_timestamp", 0)

    def __len__(self):
        return len(self.time)

    def __getitem__(self, index):
        times = np.maximum(self.time[index] + self.offsets, 0)  # before an episode starts, its first frame
        frames = {}
        for camera in self.cameras:
            path, start = self.video(camera, int(self.episode[index]))
            frames[camera] = pf.Frames(path, seconds=start + times)
        return frames, self.actions[index]


def main():
    parser = argparse.ArgumentParser(description="Read a LeRobot dataset.")
    parser.add_argument("root", help="the folder that holds meta, data and videos")
    parser.add_argument("--history", type=float, default=0.1, help="how many seconds earlier the first frame is")
    parser.add_argument("--batch-size", type=int, default=8)
    options = parser.parse_args()

    dataset = Robot(options.root, [-options.history, 0])
    pipe = pf.Pipeline([pf.Resize((224, 224)), pf.ColorJitter(0.2, 0.2, 0.5, 0.05), pf.Normalize()])
    cameras = pf.Views(dict.fromkeys(dataset.cameras, pipe))  # each camera draws for itself, and its frames share that
    loader = pf.Loader(dataset, cameras, batch_size=options.batch_size, shuffle=True, collate="stack")
    frames, actions = next(iter(loader))
    for camera, clips in frames.items():
        print(camera, tuple(clips.shape))
    print("action", tuple(actions.shape))


if __name__ == "__main__":
    main()
