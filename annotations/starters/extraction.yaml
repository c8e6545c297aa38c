key: extraction
criteria:
  - key: accuracy
    question: Do the extracted values match what the document in the image says, digit for digit?
    scale: ordinal
    levels:
      1: Most values are wrong.
      2: Several values are wrong.
      3: One value that matters, such as an amount, date or identifier, is wrong.
      4: Only spelling or formatting differs, and no meaning changes.
      5: Every value matches the document.
    pass_at: 4
  - key: source_faithfulness
    question: Does every extracted value come from the document in the image, with nothing made up?
    scale: ordinal
    levels:
      1: Most values appear nowhere in the document.
      2: Several values appear nowhere in it.
      3: One value appears nowhere in it.
      4: A value is not printed, but follows plainly from what is.
      5: Every value can be pointed to in the document.
    pass_at: 4
  - key: completeness
    question: Of the fields that were asked for and that the image shows, how many does the output give?
    scale: ordinal
    levels:
      1: Few or none.
      2: About half.
      3: Most, but a field that matters is missing.
      4: All but a minor one.
      5: All of them, in full.
    pass_at: 4
