# Tatoeba's English sentences (CC BY 2.0 FR), downloaded once into the cache.
path: null
url: https://downloads.tatoeba.org/exports/per_language/eng/eng_sentences.tsv.bz2
