// The public data. Each file is downloaded once, unless the folder $MCRUN_DATA holds it.
{
  train: 'https://rajpurkar.github.io/SQuAD-explorer/dataset/train-v1.1.json',
  dev: 'https://rajpurkar.github.io/SQuAD-explorer/dataset/dev-v1.1.json',
  glove: { path: '(https://nlp.stanford.edu/data/glove.6B.zip)glove.6B.100d.txt', dim: 100 },
}
