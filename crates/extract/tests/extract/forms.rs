//! Forms, as the HTML standard has a browser submit them.

use honeybee_extract::{Alert, Document, FormPage, Submission};

fn read(html: impl AsRef<[u8]>) -> FormPage {
    let url = "https://a.test/in/login?next=/".parse().unwrap();
    FormPage::read(&Document::new(&url, Some("text/html"), html.as_ref()))
}

fn submit(html: impl AsRef<[u8]>, values: &[(&str, &str)]) -> Submission {
    let names: Vec<&str> = values.iter().map(|(name, _)| *name).collect();
    let values: Vec<_> = values.iter().map(|&(name, value)| (name.into(), value.into())).collect();
    read(html).login_form(&names).unwrap().submit(&values)
}

fn body(html: impl AsRef<[u8]>, values: &[(&str, &str)]) -> String {
    String::from_utf8(submit(html, values).body).unwrap()
}

#[test]
fn a_form_is_sent_with_its_hidden_fields_its_defaults_and_its_first_button() {
    let html = "<meta charset=utf-8><form id=f>
        <input type=HIDDEN name=csrf value='a+b&amp;c'><input name=user value=old><input value=x>
        <input type=password name=pass><input type=hidden name=_charset_>
        <input type=checkbox name=off><input type=checkbox name=on checked>
        <input type=radio name=r value=1><input type=radio name=r value=2 checked>
        <select name=first><option disabled>no<option> a  b </option><option>c</select>
        <select name=many multiple><option selected>1<option>2<option selected value=three>3</select>
        <select name=none multiple><option>1</select><textarea name=note>\nx\ny</textarea>
        <input name=dead disabled><fieldset disabled><input name=dead></fieldset>
        <template><input name=dead></template><input name=dead form=other><input type=file name=up>
        <input type=reset name=dead><button type=button name=dead></button>
        <button name=go value=in disabled></button><input type=submit name=dead>
        </form><input name=outside value=1 form=f><input name=dead>";
    assert_eq!(
        body(html, &[("user", "zoë"), ("pass", "p w&=\r\n")]),
        "csrf=a%2Bb%26c&user=zo%C3%AB&pass=p+w%26%3D&_charset_=UTF-8&on=on&r=2&first=a+b&many=1\
         &many=three&note=x%0D%0Ay&up=&go=in&outside=1"
    );
}

#[test]
fn a_value_checks_a_box_picks_an_option_or_presses_a_button() {
    let html = "<form action=a><input type=hidden name=keep value=0>
        <input type=checkbox name=keep value=1><select name=s><option>1<option>2</select>
        <input type=radio name=r value=1 checked><input type=radio name=r value=2>
        <input type=image name=i><button name=do value=mail></button>
        <button name=do value=in formaction=b formmethod=POST></button></form>";
    let untouched = submit(html, &[]);
    assert_eq!(
        (untouched.is_post, &untouched.body[..]),
        (false, &b"keep=0&s=1&r=1&i.x=0&i.y=0"[..])
    );
    let filled = submit(html, &[("keep", "1"), ("s", "2"), ("r", "2"), ("do", "in")]);
    assert_eq!((filled.is_post, &filled.body[..]), (true, &b"keep=0&keep=1&s=2&r=2&do=in"[..]));
    assert_eq!(filled.url.unwrap().as_str(), "https://a.test/in/b");
}

#[test]
fn an_action_is_resolved_as_a_link_but_an_empty_one_is_the_page() {
    for (html, expected) in [
        ("<base href=/b/><form>", Some("https://a.test/in/login?next=/")),
        ("<base href=/b/><form action=''>", Some("https://a.test/in/login?next=/")),
        ("<base href=/b/><form action='c#d'>", Some("https://a.test/b/c")),
        ("<form action='//me:pw@b.test/'>", Some("https://b.test/")),
        ("<form action='javascript:go()'>", None),
    ] {
        assert_eq!(submit(html, &[]).url.as_ref().map(|url| url.as_str()), expected, "{html}");
    }
}

#[test]
fn the_login_is_told_from_the_forms_beside_it() {
    let fields = "<input name=user><input type=password name=pass>";
    for other in [
        "<form><input name=q></form>".to_owned(),
        format!("<form>{fields}<input type=password name=again></form>"),
        format!("<form>{fields}<input type=email name=mail></form>"),
        format!("<form action=/Register>{fields}</form>"),
        format!("<form>{}</form>", fields.replace("=pass>", "=pass autocomplete=new-password>")),
    ] {
        let html = format!("{other}<form action=/right>{fields}</form>");
        let url = submit(html, &[("user", "a"), ("pass", "b")]).url.unwrap();
        assert_eq!(url.path(), "/right", "{other}");
    }
    let page = read(format!("<form><input name=q></form><form>{fields}</form>"));
    assert!(page.login_form(&["name", "word"]).is_none());
    assert_eq!(Vec::from_iter(page.closest_form(&["name"]).unwrap().names()), ["pass", "user"]);
}

#[test]
fn a_form_that_opens_between_a_tables_rows_has_their_fields() {
    let html = "<table><form><tr><td><input name=user></td></tr></form></table>";
    assert_eq!(body(html, &[("user", "a")]), "user=a");
}

#[test]
fn values_are_sent_in_the_forms_encoding_and_enctype() {
    let page = |form: &str| {
        format!("<meta charset=latin1><form {form}><input name='a\"'><input type=file name=f>")
    };
    let values = [("a\"", "é☃")];
    assert_eq!(body(page(""), &values), "a%22=%E9%26%239731%3B&f=");
    assert_eq!(body(page("accept-charset='x utf-8'"), &values), "a%22=%C3%A9%E2%98%83&f=");
    assert_eq!(submit(page("enctype=text/plain"), &values).body, b"a\"=\xe9&#9731;\r\nf=\r\n");

    let sent = submit(page("enctype=Multipart/Form-Data accept-charset=utf-8"), &values);
    let boundary = sent.content_type.strip_prefix("multipart/form-data; boundary=").unwrap();
    assert_eq!(
        String::from_utf8(sent.body).unwrap().replace(boundary, "B"),
        "--B\r\nContent-Disposition: form-data; name=\"a%22\"\r\n\r\né☃\r\n\
         --B\r\nContent-Disposition: form-data; name=\"f\"; filename=\"\"\r\n\
         Content-Type: application/octet-stream\r\n\r\n\r\n--B--\r\n"
    );
}

#[test]
fn alerts_are_the_short_messages_that_can_be_seen() {
    let page = read(
        "<body class=has-error><p role=alert>Hello<button>x</button></p>
         <div hidden><p class=error>Later</p></div><p class=error style='display: none'>Later</p>
         <form><div class=errors><ul id=login_error><li>Wrong<li><b>pass</b>word</ul><input>",
    );
    let alert = |text: &str, is_error| Alert { text: text.to_owned(), is_error };
    assert_eq!(page.alerts, [alert("Hello", false), alert("Wrong password", true)]);
}
