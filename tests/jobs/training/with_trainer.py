"""A small BERT under Hugging Face's Trainer, which evaluates and saves every ten steps."""

import sys
import tempfile

import torch
import transformers


class Sentences(torch.utils.data.Dataset):
    def __len__(self):
        return 64

    def __getitem__(self, index):
        return {"input_ids": torch.randint(0, 1000, (64,)), "labels": index % 2}


class Announcer(transformers.TrainerCallback):
    def on_step_end(self, args, state, control, **_):
        if state.global_step == 2:
            print("ready", flush=True)


torch.set_num_threads(1)
config = transformers.BertConfig(
    vocab_size=30000,
    hidden_size=128,
    num_hidden_layers=2,
    num_attention_heads=2,
    intermediate_size=512,
)
with tempfile.TemporaryDirectory(dir=sys.argv[1]) as folder:
    arguments = transformers.TrainingArguments(
        folder,
        max_steps=10**6,
        eval_strategy="steps",
        eval_steps=10,
        save_steps=10,
        save_total_limit=1,
        disable_tqdm=True,
        report_to="none",
        use_cpu=True,
    )
    model = transformers.BertForSequenceClassification(config)
    trainer = transformers.Trainer(
        model,
        arguments,
        train_dataset=Sentences(),
        eval_dataset=Sentences(),
        callbacks=[Announcer()],
    )
    trainer.remove_callback(transformers.PrinterCallback)
    trainer.train()
