"""From differences to sentences and fixes."""
