key: better-of-two
criteria:
  - key: better
    question: >-
      Which output would the person who gave the instruction rather have? Weigh whether it is right and does what was
      asked before how it reads or looks. Length alone counts for nothing.
    scale: preference
    levels:
      tie: They are equally good, or equally bad.
