// Paper 2's best model beside its baseline, one seed each.
{ configs: ['gated_bidaf', 'bidaf'] }
