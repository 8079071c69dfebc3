// A page for each route such as #!/2. It gets its text and its links from /api/2.

import { createApp, ref } from "vue/dist/vue.esm-browser.prod.js";

createApp({
  template: `<main v-if="page"><h1>{{ page.title }}</h1><p>{{ page.text }}</p>
    <a v-for="link in page.links" :href="'#!' + link">{{ link }}</a></main>`,
  setup() {
    const page = ref(null);
    fetch(`/api${location.hash.slice(2) || "/0"}`).then(async (reply) => {
      page.value = await reply.json();
    });
    return { page };
  },
}).mount("#app");
