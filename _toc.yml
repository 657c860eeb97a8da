format: jb-book
root: book/index
parts:
  - caption: Start here
    chapters:
      - file: book/playground
      - file: book/running
      - file: notebooks/00_primer
  - caption: What a linear RNN can track
    chapters:
      - file: notebooks/01_parity
      - file: notebooks/02_modular_counting
      - file: notebooks/03_eigenvalue_spectra
      - file: notebooks/04_permutation_tracking
      - file: notebooks/05_kernels
      - file: notebooks/06_regular_languages
      - file: notebooks/07_how_long
      - file: notebooks/07b_proofs
  - caption: Checking it
    chapters:
      - file: notebooks/08_reproduction
      - file: notebooks/09_your_layer
  - caption: Code, chess and language
    chapters:
      - file: notebooks/10_code
      - file: notebooks/11_hidden_actions
      - file: notebooks/12_chess
      - file: notebooks/13_language
  - caption: What came next
    chapters:
      - file: notebooks/14_phases
      - file: notebooks/15_memory
      - file: notebooks/16_transport
      - file: notebooks/17_concurvity
      - file: book/claims
  - caption: For a class
    chapters:
      - file: book/teaching
      - file: notebooks/lab
  - caption: Reference
    chapters:
      - file: book/glossary
      - file: book/bibliography
  - caption: Manual
    chapters:
      - file: book/manual/install
      - file: book/manual/library
      - file: book/manual/automata
      - file: book/manual/sweeps
      - file: book/manual/language
      - file: book/manual/operators
      - file: book/manual/gpu
      - file: book/manual/pytorch
      - file: book/manual/fla
      - file: book/manual/api
      - file: book/manual/extending
