/** No fewer than the values in a JSON text, and more where its strings hold commas or brackets. It stops past `most`. */
export function estimateValues(text: string, most: number = Infinity): number {
  let count = 1;
  for (const mark of ',{[')
    for (let at = text.indexOf(mark); at >= 0 && count <= most; at = text.indexOf(mark, at + 1)) count++;
  return count;
}

/** The same without what is in strings, which takes longer and so is done only if the estimate is past `most`. */
export function countValues(text: string, most: number): number {
  let count = estimateValues(text, most);
  if (count <= most) return count;
  count = 1;
  for (let index = 0, isInString = false; index < text.length && count <= most; index++) {
    const character = text[index];
    if (character === '"') isInString = !isInString;
    else if (isInString) index += character === '\\' ? 1 : 0;
    else if (character === ',' || character === '{' || character === '[') count++;
  }
  return count;
}
