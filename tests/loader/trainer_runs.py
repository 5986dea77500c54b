"""Tiny runs inside the real trainers, each of which says what batches it saw. As a program, one rank of two."""

import functools
import hashlib
import json
import os
import sys
from pathlib import Path

import accelerate
import lightning
import torch
import transformers

import pixfeed as pf
from tests.support import textured

SAMPLES = [(textured(12, 12, seed=index), index) for index in range(12)]
PIPE = pf.Pipeline([pf.RandomResizedCrop(4), pf.RandomFlip(), pf.Normalize()])


def make_loader(**options):
    options = {"batch_size": 4, "shuffle": "sampler" not in options, "to": "torch", "threads": 1, **options}
    return pf.Loader(SAMPLES, PIPE, **options)


class Stream(torch.utils.data.IterableDataset):
    def __iter__(self):
        return iter(SAMPLES)


def streamed(**options):
    return pf.Loader(Stream(), PIPE, batch_size=4, to="torch", threads=1, **options)


def long_and_short(**options):
    """Six batches beside two, in one process."""
    return {"long": make_loader(batch_size=2, **options), "short": weighted(batch_size=6, **options)}


def weighted(**options):
    generator = torch.Generator().manual_seed(0)
    return make_loader(sampler=torch.utils.data.WeightedRandomSampler(range(1, 13), 12, generator=generator), **options)


def described(images, labels):
    return [labels.tolist(), hashlib.sha256(images.numpy().tobytes()).hexdigest()[:8]]


def by_hand(loader, epochs):
    return [described(*batch) for _ in range(epochs) for batch in loader]


class Module(lightning.LightningModule):
    """Saves a checkpoint at each kind of place, named for it and for the number of batches seen."""

    def __init__(self, make, folder):
        super().__init__()
        self.layer, self.make, self.folder = torch.nn.Linear(48, 1), make, folder
        self.seen, self.validated = [], []

    def train_dataloader(self):
        return self.make()

    def training_step(self, batch):
        batches = list(batch.values()) if isinstance(batch, dict) else [batch]
        self.seen += [described(*each) for each in batches]
        return self.layer(batches[0][0].flatten(1)).mean()

    def validation_step(self, batch):
        self.validated += batch[1].tolist()

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), 0.1)

    def save(self, place):
        if self.folder:
            self.trainer.save_checkpoint(self.folder / f"{place}-{len(self.seen)}.ckpt")

    def on_train_batch_end(self, *_):
        self.save("batch")

    def on_validation_end(self):
        self.save("validation")

    def on_train_epoch_end(self):
        self.save("epoch")


def in_lightning(make, *, save_in=None, resume=None, validation=None, **options):
    quiet = dict.fromkeys(("logger", "enable_checkpointing", "enable_progress_bar", "enable_model_summary"), False)
    trainer = lightning.Trainer(accelerator="cpu", limit_val_batches=1.0 if validation else 0, **quiet, **options)
    trainer.fit(module := Module(make, save_in), val_dataloaders=validation, ckpt_path=resume)
    return module


def in_accelerate(loader, folder, *, resume=None, skip=False):
    """Three epochs. `resume` is a number of batches, after which an earlier run saved."""
    accelerator, seen = accelerate.Accelerator(cpu=True), []
    loader = accelerator.prepare(loader)
    accelerator.register_for_checkpointing(loader)
    if resume and not skip:
        accelerator.load_state(folder / str(resume))
    first, done = divmod(resume - 1, len(loader)) if skip else (loader.epoch, -1)
    loader.set_epoch(first)
    for epoch in range(first, 3):
        for batch in accelerator.skip_first_batches(loader, done + 1) if skip and epoch == first else loader:
            seen.append(described(*batch))
            if not resume:
                accelerator.save_state(folder / str(len(seen)))
    accelerator.wait_for_everyone()
    return seen


class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.layer, self.seen = torch.nn.Linear(48, 1), []

    def forward(self, pixel_values, labels):
        if self.training:
            self.seen.append(described(pixel_values, labels))
        logits = self.layer(pixel_values.flatten(1))
        return {"loss": logits.mean(), "logits": logits}


class Trainer(transformers.Trainer):
    def get_train_dataloader(self):
        return self.train_dataset

    def get_eval_dataloader(self, eval_dataset=None):
        return self.eval_dataset if eval_dataset is None else eval_dataset

    def get_test_dataloader(self, test_dataset):
        return test_dataset


def in_transformers(loader, folder, *, resume=None, **options):
    """Three epochs. `resume` is a number of steps."""
    saving = {"save_strategy": "no"} if resume else {"save_steps": 1}
    arguments = transformers.TrainingArguments(
        folder, num_train_epochs=3, use_cpu=True, report_to="none", disable_tqdm=True, **saving, **options
    )
    trainer = Trainer(Model(), arguments, train_dataset=loader, compute_metrics=lambda p: {"sum": p.label_ids.sum()})
    trainer.train(resume and str(folder / f"checkpoint-{resume}"))
    return trainer


class SummingMetric:
    """For `batch_eval_metrics`."""

    total = 0

    def __call__(self, prediction, compute_result):
        self.total += int(prediction.label_ids.sum())
        return {"sum": self.total} if compute_result else None


def evaluated(folder):
    """What the Trainer and accelerate give for 11 samples: with a Loader, and with their own DataLoader."""
    pipe, samples = pf.Pipeline([pf.Resize((4, 4)), pf.Normalize()]), SAMPLES[:11]
    rows = [{"pixel_values": torch.from_numpy(pipe(image)), "labels": label} for image, label in samples]
    ours = pf.Loader(samples, pipe, batch_size=4, shard="pad", to="torch", as_dict=True)
    options = {"use_cpu": True, "report_to": "none", "disable_tqdm": True, "per_device_eval_batch_size": 4}
    model, results = Model(), []
    for kind, data in (Trainer, ours), (transformers.Trainer, rows):
        trainer = kind(model, transformers.TrainingArguments(folder, **options))
        output = trainer.predict(data)
        batched = transformers.TrainingArguments(folder, batch_eval_metrics=True, **options)
        metrics = kind(model, batched, compute_metrics=SummingMetric()).evaluate(data)
        accelerator = accelerate.Accelerator(cpu=True, gradient_accumulation_steps=4)
        loader, gathered, stepped = data if data is ours else torch.utils.data.DataLoader(rows, batch_size=4), [], []
        for batch in accelerator.prepare(loader):
            with accelerator.accumulate():
                gathered += accelerator.gather_for_metrics(batch["labels"]).tolist()
                stepped.append(accelerator.sync_gradients)
        predicted = output.predictions.tolist(), output.label_ids.tolist()
        results.append([*predicted, metrics["eval_loss"], metrics["eval_sum"], gathered, stepped])
    return results


def with_tensor_parallelism():
    """Both processes hold one model. accelerate builds such a mesh only for GPUs, so it is put in by hand."""
    state = accelerate.Accelerator(cpu=True).state
    state.device_mesh = torch.distributed.device_mesh.init_device_mesh("cpu", (2,), mesh_dim_names=("tp",))
    return by_hand(make_loader(shard="pad"), 1)


def one_rank(folder):
    """Lightning starts the second process, after the first loaders have been built."""
    make = functools.partial(make_loader, batch_size=2, shard="pad")
    first, second, unchosen, validation = make(), make(), make(shard=None), make(shard="exact", shuffle=False)
    ddp = {"strategy": "ddp", "devices": 2, "max_epochs": 3, "num_sanity_val_steps": 0}
    module = in_lightning(lambda: first, save_in=folder, validation=validation, **ddp)
    seen = {"lightning": module.seen, "validated": module.validated}
    seen["lightning resumed"] = in_lightning(lambda: second, resume=folder / "batch-4.ckpt", **ddp).seen
    several = functools.partial(long_and_short, shard="pad")
    seen["several"] = in_lightning(several, save_in=folder / "several", **ddp).seen
    seen["several resumed"] = in_lightning(several, resume=folder / "several/batch-10.ckpt", **ddp).seen
    try:
        list(unchosen)
    except ValueError as error:
        seen["unchosen"] = str(error)
    os.environ.update(RANK=str(rank := torch.distributed.get_rank()), LOCAL_WORLD_SIZE="2")  # as a launcher would
    seen["accelerate"] = in_accelerate(make(), folder)
    seen["accelerate resumed"] = in_accelerate(make(), folder, resume=4)
    seen["transformers"] = in_transformers(make(as_dict=True), folder).model.seen
    torch.distributed.barrier()
    trainer = in_transformers(make(as_dict=True), folder, resume=4)
    seen["transformers resumed"] = trainer.model.seen
    seen["evaluated"] = evaluated(folder)
    seen["tensor parallel"] = with_tensor_parallelism()
    (folder / f"rank{rank}.json").write_text(json.dumps(seen))
    torch.distributed.barrier()
    torch.distributed.destroy_process_group()


if __name__ == "__main__":
    one_rank(Path(sys.argv[1]))
