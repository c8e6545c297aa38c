key: edited-image
criteria:
  - key: edit_made
    question: Compared with the input image, does the output image make the change that the instruction asks for?
    scale: ordinal
    levels:
      1: The change is not made, or is made to the wrong thing.
      2: It is made in part.
      3: It is made in full.
    pass_at: 3
    use_reference: false
  - key: rest_kept
    question: Is everything that the instruction does not mention as it was in the input image?
    scale: binary
    levels:
      yes: The same people, objects, background and framing, but for what the change needs.
      no: Something else was added, lost or altered.
    use_reference: false
  - key: flawless
    question: Is the output image free of flaws that the input image did not have?
    scale: binary
    levels:
      yes: The change fits the light, scale and texture around it.
      no: It has a seam, a smear, a malformed body or object, or garbled lettering.
    use_reference: false
