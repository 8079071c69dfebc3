// Runs before each page's scripts, and keeps the page from going where we would not hear of it:
// to about:blank, or to a program such as the one for mailto:.

navigation.addEventListener("navigate", (event) => {
  if (!/^https?:/.test(event.destination.url)) event.preventDefault();
});
