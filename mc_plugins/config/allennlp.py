"""What AllenNLP's keys and names are here, for the errors that someone gets who brings a config of theirs."""

_INFERRED = "remove it, since input widths are inferred"
_FEATURIZER = "use the top-level 'featurizer', which owns the tokenizer and the vocabulary"
_DEVICE = "pass --device or --workers to mcrun train"
_ANYWHERE = {
    **dict.fromkeys(["input_size", "tensor_1_dim", "tensor_2_dim", "num_embeddings"], _INFERRED),
    **dict.fromkeys(["token_indexers", "vocabulary", "datasets_for_vocab_creation"], _FEATURIZER),
    **dict.fromkeys(["cuda_device", "cuda_devices", "distributed", "num_workers"], _DEVICE),
    **dict.fromkeys(["text_field_embedder", "token_embedders"], "use model.embedder, with a list of embedders"),
    **dict.fromkeys(["numpy_seed", "pytorch_seed"], "'random_seed' seeds every generator"),
    **dict.fromkeys(["matrix_attention", "matrix_attention_layer"], "use model.interaction: 'bidaf_attention'"),
    **dict.fromkeys(["batch_sampler", "iterator"], "use data_loader.batch_size; batches are always bucketed by length"),
    **dict.fromkeys(["epoch_callbacks", "batch_callbacks", "tensorboard_writer"], "use trainer.callbacks"),
    **dict.fromkeys(["checkpointer", "num_serialized_models_to_keep"], "use trainer.keep_checkpoints"),
    "phrase_layer": "use model.question_encoder and model.passage_encoder",
    "modeling_layer": "use model.head.modelling",
    "span_end_encoder": "use model.head.end_encoder",
    "num_highway_layers": "put {type: 'highway', num_layers: N} in the encoders",
    "pretrained_file": "use featurizer.vectors.path",
    "embedding_dim": "use 'dim' for words or 'character_dim' for characters, and featurizer.vectors.dim for a file",
    "ngram_filter_sizes": "use 'width', with one 'character_cnn' embedder for each size",
    "trainable": "word vectors are frozen, and featurizer.tuned_words trains some; trainer.no_grad freezes any weight",
    "initializer": "use 'initial_model' to load weights; each part initialises its own",
    "regularizer": "use trainer.optimizer.weight_decay",
    "grad_clipping": "use trainer.grad_norm, which bounds the norm and not each value",
    "use_amp": "use trainer.precision",
    "evaluate_on_test": "remove it, since 'test_data_path' is always scored",
    "validation_dataset_reader": "remove it; training_filter never applies to validation",
    "validation_data_loader": "remove it; validation chooses its own batches",
    "max_instances": "use training_filter.fraction",
    "passage_length_limit": "use training_filter.max_passage_tokens",
    "question_length_limit": "use training_filter.max_question_tokens",
    "transformer_model_name": "use featurizer.model_name",
    "length_limit": "use featurizer.window_tokens",
    "stride": "use featurizer.overlap_tokens",
    "max_query_length": "use featurizer.max_question_tokens",
    "num_attention_heads": "use 'num_heads'",
    "warmup_steps": "use 'warmup', which is a share of all steps",
    "requires_grad": "use trainer.no_grad",
}
_RECURRENT = {
    "num_layers": "list the layer that many times",
    "dropout": "put {type: 'dropout', rate: R} between the layers",
}
_BY_PART = {
    "lstm": _RECURRENT,
    "gru": _RECURRENT,
    "reduce_on_plateau": {"mode": "remove it, since trainer.validation_metric has the direction"},
}
_TYPES = {
    ("Model", "bidaf"): "start from the shipped config 'allennlp_bidaf'",
    ("Model", "qanet"): "start from the shipped config 'qanet'",
    ("Model", "transformer_qa"): "start from the shipped config 'transformer'",
    ("DatasetReader", "transformer_squad"): "use 'squad', with the 'transformer' featurizer",
    ("Embedder", "embedding"): "use 'words'",
    ("Embedder", "character_encoding"): "use 'character_cnn'",
    ("Embedder", "pretrained_transformer"): "use 'transformer'",
    ("Seq2SeqEncoder", "pass_through"): "use an empty list",
    ("Seq2SeqEncoder", "compose"): "use a list of encoders",
    ("Seq2SeqEncoder", "feedforward"): "use 'feed_forward'",
    ("Seq2SeqEncoder", "multi_head_self_attention"): "use 'multi_head_attention'",
    ("Seq2SeqEncoder", "qanet_encoder"): "see the blocks in the shipped config 'qanet'",
    ("Optimizer", "adamw"): "use 'adam', whose weight decay is decoupled",
    ("Optimizer", "huggingface_adamw"): "use 'adam', whose weight decay is decoupled",
    ("Schedule", "linear_with_warmup"): "use 'linear'",
    ("Schedule", "slanted_triangular"): "use 'linear'",
    ("Schedule", "cosine_with_warmup"): "use 'cosine'",
}


def advice_on_key(key: str, part: str | None) -> str | None:
    """`part` is the registered name of what the key was given to."""
    advice = _BY_PART.get(part or "", {}).get(key) or _ANYWHERE.get(key)
    return advice and f"this is a key of AllenNLP's; {advice}."


def advice_on_type(kind: str, name: str) -> str | None:
    advice = _TYPES.get((kind, name))
    return advice and f"'{name}' is a name of AllenNLP's; {advice}."
