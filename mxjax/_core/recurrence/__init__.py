"""What the cells of `gluon.rnn` and `rnn` share. It works on arrays and on symbols alike."""
