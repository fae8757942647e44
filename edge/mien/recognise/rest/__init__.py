"""How one person sits and how their face rests, from which everything else is measured."""
