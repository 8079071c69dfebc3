// A page for each path. It gets its text and its links from /api/PATH.

import { useEffect, useState } from "react";
import { createRoot } from "react-dom/client";

function Page() {
  const [page, setPage] = useState(null);
  useEffect(() => {
    fetch(`/api${location.pathname}`).then(async (reply) => setPage(await reply.json()));
  }, []);
  if (!page) return <p>Loading…</p>;
  return (
    <main>
      <h1>{page.title}</h1>
      <p>{page.text}</p>
      {page.links.map((link) => (
        <a key={link} href={link}>
          {link}
        </a>
      ))}
    </main>
  );
}

createRoot(document.getElementById("app")).render(<Page />);
