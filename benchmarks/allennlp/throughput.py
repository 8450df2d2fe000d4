"""Times AllenNLP's stock BiDAF on a SQuAD-format file: the second of two passes of training, or of prediction.

Usage: DIR/bin/python throughput.py FILE.json train|predict
Prints questions a second. Reading and indexing are left out, which favours AllenNLP.
"""

import sys
import time

import allennlp_models.rc  # noqa: F401  (registers the reader and the model)
import torch
from allennlp.common import Params
from allennlp.data import DatasetReader, Vocabulary
from allennlp.data.data_loaders import MultiProcessDataLoader
from allennlp.data.samplers import BucketBatchSampler
from allennlp.models import Model


def lstm(input_size, **more):
    return dict(type="lstm", bidirectional=True, input_size=input_size, hidden_size=100, **more)


BYTES = {"byte_encoding": "utf-8", "start_tokens": [259], "end_tokens": [260]}
READER = {
    "type": "squad",
    "token_indexers": {
        "tokens": {"type": "single_id", "lowercase_tokens": True},
        "token_characters": {"type": "characters", "character_tokenizer": BYTES, "min_padding_length": 5},
    },
}
EMBEDDERS = {
    "tokens": {"type": "embedding", "embedding_dim": 100, "trainable": False},
    "token_characters": {
        "type": "character_encoding",
        "embedding": {"num_embeddings": 262, "embedding_dim": 16},
        "encoder": {"type": "cnn", "embedding_dim": 16, "num_filters": 100, "ngram_filter_sizes": [5]},
        "dropout": 0.2,
    },
}
MODEL = {
    "type": "bidaf",
    "text_field_embedder": {"token_embedders": EMBEDDERS},
    "num_highway_layers": 2,
    "phrase_layer": lstm(200),
    "matrix_attention": {"type": "linear", "combination": "x,y,x*y", "tensor_1_dim": 200, "tensor_2_dim": 200},
    "modeling_layer": lstm(800, num_layers=2, dropout=0.2),
    "span_end_encoder": lstm(1400),
    "dropout": 0.2,
}

reader = DatasetReader.from_params(Params(READER))
loader = MultiProcessDataLoader(reader, sys.argv[1], batch_sampler=BucketBatchSampler(60), quiet=True)
vocab = Vocabulary.from_instances(loader.iter_instances())
loader.index_with(vocab)
batches = list(loader)
count = sum(len(batch["metadata"]) for batch in batches)
model = Model.from_params(Params(MODEL), vocab=vocab)
optimizer = torch.optim.Adam(p for p in model.parameters() if p.requires_grad)
is_training = sys.argv[2] == "train"
model.train(is_training)
for _ in range(2):
    began = time.perf_counter()
    with torch.set_grad_enabled(is_training):
        for batch in batches:
            result = model(**batch)
            if is_training:
                optimizer.zero_grad()
                result["loss"].backward()
                optimizer.step()
print(count / (time.perf_counter() - began))
