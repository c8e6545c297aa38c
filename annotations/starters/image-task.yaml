key: image-task
criteria:
  - key: quality
    question: Looking at the image, how well does the output serve the person who gave the instruction?
    scale: ordinal
    levels:
      1: Useless. It misreads the image or answers something else.
      2: Poor. Its main point is wrong or missing, though some of it fits the image.
      3: Mixed. The main point fits the image, but a mistake or gap would have to be mended.
      4: Good. It can be used as it is; any flaw is small and misleads no one.
      5: Excellent. All of it fits the image, and nothing that was asked for is missing.
    pass_at: 4
  - key: correctness
    question: >-
      Does every statement in the output agree with the image? Check objects, counts, colours, positions,
      and any words or numbers that it quotes.
    scale: binary
    levels:
      yes: Nothing in the image contradicts it.
      no: The image contradicts at least one statement, however small.
  - key: faithfulness
    question: Could each claim in the output be pointed to in the image?
    scale: binary
    levels:
      yes: It says only what the image shows, or what follows from it directly.
      no: It adds at least one detail, guess or outside fact that the image does not show.
  - key: instruction_following
    question: >-
      Does the output do all that the instruction asks about the image, in the form, length and order asked for?
      Leave aside whether its facts are right.
    scale: binary
    levels:
      yes: Every request and limit in the instruction is met.
      no: At least one is missed or broken.
    use_reference: false
