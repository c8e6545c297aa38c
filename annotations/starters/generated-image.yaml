key: generated-image
criteria:
  - key: follows_prompt
    question: >-
      Does the output image show what the instruction asks for? Check each object, its count, colour and position,
      the style, and any words that should appear.
    scale: ordinal
    levels:
      1: It shows something else.
      2: The subject is there, but something that was asked for is missing or wrong.
      3: All that was asked for is there.
    pass_at: 3
    use_reference: false
  - key: flawless
    question: Is the output image free of flaws that nobody asked for? Leave aside whether it follows the instruction.
    scale: binary
    levels:
      yes: Nothing looks broken at its normal size.
      no: It has a malformed body or object, garbled lettering, a smear, a seam or a stray mark.
    use_reference: false
