// Paper 2, Table 2: the eleven rows at the paper's budget, one seed each.
{
  configs: ['papers/gated_table2/' + row for row in [
    'baseline',
    'no_highway',
    'no_question_highway',
    'no_document_highway',
    'gate_before_highway',
    'gate_instead_of_highway',
    'gate_after_highway',
    'gate_after_lstm',
    'branch_sum',
    'branch_product',
    'branch_concat',
  ]],
}
