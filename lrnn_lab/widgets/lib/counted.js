// A number with its noun: "1 token", "1,000 tokens".
/* exported counted */

function counted(count, noun) {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}
