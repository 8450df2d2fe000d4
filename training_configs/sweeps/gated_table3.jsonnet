// Paper 2, Table 3: the baseline against the product branch, ten seeds each.
{ configs: ['papers/gated_table2/baseline', 'papers/gated_table2/branch_product'], seeds: std.range(1, 10) }
