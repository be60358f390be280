/** Words that are a figure by themselves. */
export const NUMBER_WORDS = `
  zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen
  eighteen nineteen twenty thirty forty fifty sixty seventy eighty ninety twice thrice half dozen
  third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth fourteenth fifteenth sixteenth
  seventeenth eighteenth nineteenth twentieth thirtieth fortieth fiftieth sixtieth seventieth eightieth ninetieth
  hundred hundredth thousand thousandth lakh lakhs million crore crores billion trillion सौ हज़ार हजार लाख करोड़`;

/** Words that count only after a number: "50 k" but not "k", "three quarters" but not "last quarter". */
export const TRAILING_WORDS = `
  k l m b mm mn bn tn cr mil lac lacs grand millions billions pct first second
  halves thirds quarter quarters fourths fifths sixths sevenths eighths ninths tenths`;

/** Words that may stand inside a figure: "one hundred and fifty", "half a lakh", "two point five". */
export const LINKING_WORDS = 'and a an of point';
