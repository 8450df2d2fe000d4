"""The plugin is never imported here: its parts are found through its entry point."""

from pathlib import Path

from mc_plugins import testing

HERE = Path(__file__).parent


def test_padding_does_not_reach_real_tokens():
    testing.check_encoder({"type": "gated_convolution", "reach": 3})


def test_the_reader_takes_the_brackets_out():
    first = testing.check_reader("bracketed", HERE / "harbour.txt")[0]
    assert first.context == "The ferry leaves at noon from the north pier."
    assert first.answers == (("noon", 20),)


def test_a_model_with_both_parts_trains_and_offers_its_map(tmp_path):
    data = {"train_data_path": HERE / "harbour.txt", "validation_data_path": HERE / "harbour.txt"}
    model = testing.check_model(testing.tiny_config(HERE / "conv_bidaf.jsonnet", data), tmp_path)
    assert "convolution gate" in model.explain("When?", "At noon.")["token_maps"]
