/** Splits a bill, in whole cents, into one share for each person. */
export function splitBill(cents, people) {
  const share = Math.round(cents / people);
  return Array(people).fill(share);
}
