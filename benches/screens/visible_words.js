// Returns the words of a page that lie wholly within the window, and that nothing covers.
() => {
  const words = [];
  const visit = (node) => {
    if (node.nodeType === Node.TEXT_NODE && node.parentElement?.checkVisibility({ opacityProperty: true, visibilityProperty: true })) {
      for (const word of node.data.matchAll(/\S+/g)) {
        const range = new Range();
        range.setStart(node, word.index);
        range.setEnd(node, word.index + word[0].length);
        const [box, wrapped] = range.getClientRects();
        const shows = (x, y) => node.getRootNode().elementsFromPoint(x, y).includes(node.parentElement);
        if (box && !wrapped && shows(box.left + 1, box.top + 2) && shows(box.right - 1, box.bottom - 2)) words.push(word[0]);
      }
    }
    [...node.childNodes, ...(node.shadowRoot?.childNodes ?? [])].forEach(visit);
  };
  visit(document.body);
  return words.join(" ");
}
